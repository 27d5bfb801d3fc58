package zab

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
)

// HandOver makes a leader finish what it has proposed and step down, and waits
// for its successor. On any other node it does nothing.
func (r *Replicator) HandOver(ctx context.Context) error {
	report := r.replica.Report()
	if report.Link.Leader != r.cfg.ID {
		return nil
	}
	if !report.Replaceable {
		return errors.New("cannot hand over: the other voters in reach are not a majority")
	}
	r.replica.Resign()
	_, err := r.awaitLink(ctx, func(l *Link) bool { return !l.Leading() })
	return err
}

// HandOverTo makes a voter the leader, and returns once this node serves under it. It works on
// any node. The leader refuses if that voter is not up to date, and then goes on leading.
func (r *Replicator) HandOverTo(ctx context.Context, id int) error {
	if err := r.handOverTo(ctx, id); err != nil {
		return fmt.Errorf("cannot hand over to node %d: %w", id, err)
	}
	return nil
}

func (r *Replicator) handOverTo(ctx context.Context, id int) error {
	if id < 1 || id > maxID {
		return fmt.Errorf("an id must be from 1 to %d", maxID)
	}
	// This node may not have heard yet that its leader has stepped down.
	if err := r.Sync(ctx); err != nil {
		return err
	}
	old, err := r.Link(ctx)
	if err != nil || old.inner.Leader() == id {
		return err
	}
	if r.replica.Report().CommittedMembership.InForce.Protocol < 2 {
		return errors.New("some member still runs a release that cannot hand over to a named node: finish the upgrade first")
	}
	verdict, err := r.askToHandOver(ctx, id)
	switch {
	case errors.Is(err, errNoVerdict): // a leader that agrees may step down before it has answered
	case err != nil:
		return err
	case verdict.Decision == core.Lagging:
		return errors.New("it does not answer, or has not caught up with the leader")
	case verdict.Decision == core.NoQuorum:
		return errors.New("it does not hear a majority of the voters")
	case verdict.Decision != core.Proposed:
		return errors.New("it is not a voter that serves under the leader")
	}
	next, err := r.awaitLink(ctx, func(l *Link) bool { return l != old })
	if err == nil && next.inner.Leader() != id {
		err = fmt.Errorf("node %d has won the election instead", next.inner.Leader())
	}
	return err
}

// askToHandOver repeats a refused request briefly, since the leader first waits for a sign of life
// from the voter, which may also be joining it just now.
func (r *Replicator) askToHandOver(ctx context.Context, id int) (core.Reply, error) {
	brief, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	for {
		verdict, err := r.askLeader(ctx, func(link *replica.Link, done func(core.Reply)) error { return link.HandOver(id, done) })
		if err != nil || verdict.Decision == core.Proposed || !pause(brief) {
			return verdict, err
		}
	}
}
