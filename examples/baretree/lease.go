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
	token uint64
}

// claim opens a session and creates its ephemeral. After an error, whatever it left
// behind expires.
func (n *node) claim(ctx context.Context, path string) (*lease, error) {
	token := rand.Uint64()
	for _, r := range []record{
		{Kind: "open", Token: token, Server: uint8(n.Status().ID), Timeout: leaseTimeout},
		{Kind: "write", Token: token, Sequence: 1, Op: tree.Op{Kind: tree.Create, Path: path, Mode: tree.Ephemeral, ACL: acl.Open()}},
	} {
		err := zab.ErrOutcomeUnknown
		for errors.Is(err, zab.ErrOutcomeUnknown) {
			err = n.Commit(ctx, r.encode())
		}
		if err != nil {
			return nil, err
		}
	}
	if !n.state.owns(token, path) {
		return nil, fmt.Errorf("%q: %w", path, errNotClaimed)
	}
	return &lease{n, token}, nil
}

// renew asks the leader for a full timeout, and writes nothing to the log. After a
// success, count on the znode for two thirds of a timeout from when renew was called.
func (l *lease) renew(ctx context.Context) error {
	for ctx.Err() == nil {
		link, err := l.node.Link(ctx)
		if err != nil {
			return err
		}
		renewed := make(chan bool, 1)
		// Ask fails only on a link that has ended, which Done shows too.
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

// hold keeps renewing for a time, often enough to leave room for an election.
func (l *lease) hold(ctx context.Context, d time.Duration) error {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(leaseTimeout / 8)
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
	return nil
}
