package zab

import (
	"io"

	"github.com/zooid/zooid/internal/base/guard"
)

// callDetached makes a call to the application on behalf of a worker that writes files. The call runs on a goroutine
// of its own, so that the worker can give up on it once the node has stopped, and the node can unlock its directory.
// It reports whether the call has returned. If not, the node has stopped.
func (r *Replicator) callDetached(call func()) (returned bool) {
	completed := false
	done := guard.Go(func() {
		call()
		completed = true
	}, r.replica.Stop)
	select {
	case <-done:
	case <-r.replica.Stopped():
		if !guard.Await(done, guard.Patience) {
			r.detachedCallHung.Store(true)
			return false
		}
	}
	return completed
}

// detachedStateSize wraps Config.StateSize, which may wait for a lock that a hung state machine holds.
func (r *Replicator) detachedStateSize() func() int64 {
	if r.cfg.StateSize == nil {
		return nil
	}
	return func() int64 {
		if r.replica == nil {
			return r.cfg.StateSize() // the caller is Start, and not a worker
		}
		var size int64
		if !r.callDetached(func() { size = r.cfg.StateSize() }) {
			return 0
		}
		return size
	}
}

// A guardedMachine is a state machine whose snapshots cannot keep the node from closing.
type guardedMachine struct {
	StateMachine
	node *Replicator
}

func (m guardedMachine) Snapshot() io.WriterTo {
	return guardedSnapshot{m.StateMachine.Snapshot(), m.node}
}

// A guardedSnapshot detaches the application's WriteTo. If that is abandoned, it can no longer reach the file.
type guardedSnapshot struct {
	state io.WriterTo
	node  *Replicator
}

func (s guardedSnapshot) WriteTo(w io.Writer) (int64, error) {
	lent := lend(w)
	defer lent.revoke()
	var size int64
	var err error
	if !s.node.callDetached(func() { size, err = s.state.WriteTo(lent) }) {
		return 0, ErrStopped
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
