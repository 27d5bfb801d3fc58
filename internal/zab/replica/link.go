package replica

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/zab/core"
)

// MaxRecordSize bounds a proposal, a question and an answer.
const MaxRecordSize = 8 << 20

// ErrLinkEnded is returned by a link that is no longer the replica's.
var ErrLinkEnded = errors.New("the link to the leader has ended")

// Link is zab.Link, which has the contract.
type Link struct {
	replica *Replica
	link    core.Link
	done    chan struct{}

	// Guarded by the replica's lock.
	questions uint64
	callbacks map[uint64]func(answer []byte)
}

// Leading reports whether this replica is the leader.
func (l *Link) Leading() bool { return l.link.Leader == l.replica.cfg.Core.ID }

// Leader returns the id of the leader.
func (l *Link) Leader() int { return l.link.Leader }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.done }

// Propose submits a record.
func (l *Link) Propose(data []byte) error { return l.ProposeAll([][]byte{data}) }

// ProposeAll submits records.
func (l *Link) ProposeAll(records [][]byte) error {
	for _, data := range records {
		if err := checkSize(data); err != nil {
			return err
		}
	}
	r := l.replica
	var now int64
	if l.Leading() {
		now = r.cfg.Now()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, data := range records {
		if r.err != nil || !r.core.Propose(l.link.ID, data, now) {
			r.wakeWorkers()
			return ErrLinkEnded
		}
	}
	// This runs for every write, so it asks only those who come next. They will ask the rest.
	r.wakeLane(LogWorker)
	r.wakePorts()
	return nil
}

// Ask puts a question, which must not be empty, to the leader's application.
func (l *Link) Ask(question []byte, done func(answer []byte)) error {
	if len(question) == 0 {
		return errors.New("the question is empty")
	}
	if err := checkSize(question); err != nil {
		return err
	}
	return l.ask(core.Question{Data: question}, done)
}

// Barrier calls done once the replica has applied everything committed by now.
func (l *Link) Barrier(done func()) error {
	return l.ask(core.Question{}, func([]byte) { done() })
}

// Flush calls done once the replica has applied everything proposed by now.
func (l *Link) Flush(done func()) error {
	return l.ask(core.Question{Flush: true}, func([]byte) { done() })
}

// Change asks the leader for another membership.
func (l *Link) Change(change core.Change, done func(core.Reply)) error {
	return l.ask(core.Question{Change: &change}, func(answer []byte) { done(core.ParseReply(answer)) })
}

// HandOver asks the leader to hand over to a voter. If it agrees, the link may end before done is called.
func (l *Link) HandOver(to int, done func(core.Reply)) error {
	return l.ask(core.Question{Successor: to}, func(answer []byte) { done(core.ParseReply(answer)) })
}

func (l *Link) ask(q core.Question, done func([]byte)) error {
	r := l.replica
	r.mu.Lock()
	defer r.unlock()
	l.questions++
	q.ID = l.questions
	if r.err != nil || !r.core.Ask(l.link.ID, q) {
		return ErrLinkEnded
	}
	l.callbacks[q.ID] = done
	return nil
}

// takeCallback ignores an answer that nobody asked for.
func (l *Link) takeCallback(id uint64) func([]byte) {
	if l == nil || l.callbacks[id] == nil {
		return func([]byte) {}
	}
	defer delete(l.callbacks, id)
	return l.callbacks[id]
}

func checkSize(data []byte) error {
	if len(data) > MaxRecordSize {
		return fmt.Errorf("%d bytes is over the limit of %d for a record", len(data), MaxRecordSize)
	}
	return nil
}

// Link returns the present link, or nil, and a channel that is closed when that
// changes.
func (r *Replica) Link() (link *Link, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.link, r.relinked
}

// relink runs on the apply lane. The application hears of a link before anybody
// who waits for it does.
func (r *Replica) relink(to core.Link) {
	if r.link != nil {
		ended := r.link
		r.publish(nil)
		close(ended.done)
	}
	if to.ID != 0 {
		r.publish(&Link{replica: r, link: to, done: make(chan struct{}), callbacks: map[uint64]func([]byte){}})
	}
}

func (r *Replica) publish(link *Link) {
	if r.cfg.OnLink != nil {
		r.cfg.OnLink(link)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.relinked)
	r.link, r.relinked = link, make(chan struct{})
}
