package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/zab"
)

const leaseTimeout = time.Second

var (
	errNotClaimed = errors.New("the znode could not be created")
	errNotRenewed = errors.New("the leader did not renew the session")
)

// A lease is a session that owns one ephemeral znode.
type lease struct {
	node  *node
	token uint64 // a random number that identifies the session in records and renewals
}

// claim opens a session and creates an ephemeral znode for it. If the call fails, nobody renews the session, so the
// session and its znode expire.
func (n *node) claim(ctx context.Context, path string) (*lease, error) {
	token := rand.Uint64()
	create := tree.Op{Kind: tree.Create, Path: path, Mode: tree.Ephemeral, ACL: acl.Open()}
	for _, r := range []record{
		{Kind: "open", Token: token, Server: uint8(n.Status().ID), Timeout: leaseTimeout},
		{Kind: "write", Token: token, Sequence: 1, Op: create},
	} {
		if err := n.commitWithRetry(ctx, r); err != nil {
			return nil, err
		}
	}
	if !n.state.owns(token, path) {
		return nil, fmt.Errorf("%q: %w", path, errNotClaimed)
	}
	return &lease{n, token}, nil
}

// commitWithRetry commits r, and sends it again for as long as the outcome is unknown.
func (n *node) commitWithRetry(ctx context.Context, r record) error {
	for {
		if err := n.Commit(ctx, r.encode()); !errors.Is(err, zab.ErrOutcomeUnknown) {
			return err
		}
	}
}

// renew asks the leader to restart the session's timeout. It writes nothing to the log. After a successful renewal, the
// caller can rely on the znode for two thirds of the timeout, counted from the start of the call. The last third is a
// safety margin, in which the caller stops before the session can expire.
func (l *lease) renew(ctx context.Context) error {
	for ctx.Err() == nil {
		link, err := l.node.Link(ctx)
		if err != nil {
			return err
		}
		renewed := make(chan bool, 1)
		// Ask fails only if the link has ended, and the select below handles that case.
		_ = link.Ask(binary.BigEndian.AppendUint64(nil, l.token), func(answer []byte) { renewed <- len(answer) > 0 })
		select {
		case ok := <-renewed:
			if !ok {
				return errNotRenewed
			}
			return nil
		case <-link.Done():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// hold keeps the session alive for d. It renews often enough that an election fits in the rest of the timeout.
func (l *lease) hold(ctx context.Context, d time.Duration) error {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(leaseTimeout / 8)
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
	return nil
}
