package zab

import (
	"io"

	"github.com/zooid/zooid/internal/base/guard"
)

// A guardedMachine is a state machine whose snapshots cannot keep the node from closing.
type guardedMachine struct {
	StateMachine
	node *Replicator
}

func (m guardedMachine) Snapshot() io.WriterTo {
	return guardedSnapshot{m.StateMachine.Snapshot(), m.node}
}

// A guardedSnapshot runs the application's WriteTo on a goroutine of its own. If that hangs, the store worker can still
// remove the unfinished file, and the node can unlock its directory.
type guardedSnapshot struct {
	state io.WriterTo
	node  *Replicator
}

func (s guardedSnapshot) WriteTo(w io.Writer) (int64, error) {
	lent := lend(w)
	defer lent.revoke()
	var size int64
	var err error
	done := guard.Go(func() { size, err = s.state.WriteTo(lent) }, func(failure error) { err = failure })
	select {
	case <-done:
	case <-s.node.replica.Stopped():
		if !guard.Await(done, guard.Patience) {
			s.node.snapshotHung.Store(true)
			return 0, ErrStopped
		}
	}
	return size, err
}

// A lentWriter is a writer that its owner can take back. The channel holds the writer whenever no Write is using it,
// and is closed once the writer has been taken back.
type lentWriter chan io.Writer

func lend(w io.Writer) lentWriter {
	lent := make(lentWriter, 1)
	lent <- w
	return lent
}

func (l lentWriter) Write(p []byte) (int, error) {
	w, ok := <-l
	if !ok {
		return 0, ErrStopped
	}
	defer func() { l <- w }()
	return w.Write(p)
}

// revoke waits for any Write in progress, and makes later ones fail.
func (l lentWriter) revoke() {
	<-l
	close(l)
}
