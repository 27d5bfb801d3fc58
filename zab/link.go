package zab

import (
	"context"

	"github.com/zooid/zooid/internal/zab/replica"
)

// MaxRecordSize bounds a record, a question and an answer, in bytes.
const MaxRecordSize = 8 << 20

// This index is out of range, and does not compile, unless the two constants are equal.
var _ = [1]struct{}{}[MaxRecordSize-replica.MaxRecordSize]

// A Link is an unbroken spell in which a node serves under one leader, which may
// be itself. It begins once the node has applied all that the leader had
// committed. Its methods never wait, so the caller must bound what it has in
// flight.
//
// What goes through one Link arrives in order. When the Link ends, a suffix may
// be lost, and functions still waiting for an answer are never called.
type Link struct {
	inner *replica.Link
}

// Leading reports whether this node is the leader.
func (l *Link) Leading() bool { return l.inner.Leading() }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.inner.Done() }

// Propose submits a record. The caller must not change data afterwards.
func (l *Link) Propose(data []byte) error { return l.inner.Propose(data) }

// ProposeAll is an optional optimisation: it proposes each of the records, at little more than the cost of proposing
// one. It does not keep the outer slice.
func (l *Link) ProposeAll(records [][]byte) error { return l.inner.ProposeAll(records) }

// Barrier calls done once this node has applied every record that was committed
// before the call. A quorum confirms that the leader still leads: there are no
// leases, and concurrent barriers share one round.
func (l *Link) Barrier(done func()) error { return l.inner.Barrier(done) }

// Flush is a Barrier that also covers what the leader has taken and not committed
// yet. When done is called, each record that this node proposed before, on any link,
// has been applied or never will be.
func (l *Link) Flush(done func()) error { return l.inner.Flush(done) }

// Ask sends a question, which must not be empty, to the leader's [Config.Answer]
// and calls done with the answer. Nothing is logged. An answer proves that no
// later leader had taken over by the time of the call, which is what a lease
// such as a session needs. The caller must not change question afterwards.
func (l *Link) Ask(question []byte, done func(answer []byte)) error {
	return l.inner.Ask(question, done)
}

// await starts something and waits for its callback, or for the link's end.
func (l *Link) await(ctx context.Context, start func(done func()) error) error {
	done := make(chan struct{})
	_ = start(func() { close(done) }) // it can only fail because the link is ending
	select {
	case <-done:
		return nil
	case <-l.Done():
		return ErrLinkEnded
	case <-ctx.Done():
		return ctx.Err()
	}
}
