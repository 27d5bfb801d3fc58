// Package replica joins the protocol core to a log and a state machine.
//
// It starts no goroutine and touches no network. Its slow work comes as tasks in
// five lanes: package zab runs each lane on a goroutine, and the simulator
// interleaves the same tasks on one.
package replica

import (
	"errors"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// ErrStopped is returned by a replica that has stopped.
var ErrStopped = errors.New("the node has stopped")

// StateMachine is zab.StateMachine, which has the contract.
type StateMachine interface {
	Apply(batch []txnlog.Record) error
	Snapshot() io.WriterTo
	Restore(r io.Reader) error
	Digest() uint64
}

// Config describes one replica. Only the fields marked optional may be zero.
type Config struct {
	Core      core.Config
	Dir       string
	Log       txnlog.Options
	Machine   StateMachine
	OnLink    func(*Link)                  // optional
	OnMembers func(*core.Membership)       // optional
	OnVersion func(machineVersion int)     // optional
	Answer    func(question []byte) []byte // optional
	// SnapshotEvery, if not zero, is the number of records between snapshots.
	SnapshotEvery int
	// Yield, if not nil, is called between the pieces of a snapshot.
	Yield func()
	// ScrubPause is the number of ticks between two readings of all the files.
	ScrubPause int
	// Now returns the wall clock in milliseconds.
	Now    func() int64
	Logger *slog.Logger
}

// Replica is one copy of the replicated state. It is safe for concurrent use.
type Replica struct {
	cfg Config
	log *txnlog.Log

	// mu is never held across I/O or a call to the state machine. Release it
	// with unlock.
	mu       sync.Mutex
	core     *core.Core
	lanes    [WorkerCount]sleeper
	ports    []*Endpoint
	link     *Link
	relinked chan struct{} // closed when link changes
	snapshot *localSnapshot
	err      error
	checks   checks
	syncs    uint64 // the log's count at the last tick

	rerouted      chan struct{} // gets a value when the core's routes have changed
	routesVersion uint64

	stopping atomic.Bool
	stopped  chan struct{}

	// Each of these belongs to one lane.
	volume         volume
	machineVersion int
	pinned         pinned
	incoming       *txnlog.SnapshotWriter
	outgoing       map[core.Reader]*txnlog.SnapshotReader
}

// A sleeper is where a goroutine waits for work.
type sleeper struct {
	sync.Cond
	asleep bool
}

// sleep yields once on waking. Whoever made the work is usually about to make more,
// so on a busy machine the batch grows, and on an idle one nothing is lost.
func (s *sleeper) sleep() {
	s.asleep = true
	s.Wait()
	s.L.Unlock()
	runtime.Gosched()
	s.L.Lock()
}

func (s *sleeper) wake() {
	s.asleep = false
	s.Signal()
}

// unlock wakes whoever now has work. Asking the core, rather than having each
// change say whom it concerns, means that no wake-up can be missed. Only a
// proposal asks less.
func (r *Replica) unlock() {
	r.wakeWorkers()
	r.mu.Unlock()
}

func (r *Replica) wakeWorkers() {
	if err := r.core.Err(); err != nil {
		r.stop(err)
	}
	for worker := range WorkerCount {
		r.wakeLane(worker)
	}
	r.wakePorts()
	if _, version := r.core.Routes(); version != r.routesVersion {
		r.routesVersion = version
		select {
		case r.rerouted <- struct{}{}:
		default:
		}
	}
}

func (r *Replica) wakeLane(worker Worker) {
	if s := &r.lanes[worker]; s.asleep && (r.err != nil || r.hasTask(worker)) {
		s.wake()
	}
}

func (r *Replica) wakePorts() {
	for _, p := range r.ports {
		if p.asleep && (r.err != nil || r.core.HasMessages(p.peer)) {
			p.wake()
		}
	}
}

func (r *Replica) stop(err error) {
	if r.err == nil {
		r.err = err
		r.stopping.Store(true)
		close(r.stopped)
	}
}

// Stop ends the replica with err, unless it has ended already. It then neither
// sends nor acknowledges anything.
func (r *Replica) Stop(err error) {
	r.mu.Lock()
	defer r.unlock()
	r.stop(err)
}

// Stopped is closed once the replica has ended, by Stop or by a fault.
func (r *Replica) Stopped() <-chan struct{} { return r.stopped }

// Err returns why the replica ended, or nil.
func (r *Replica) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close releases the files of a stopped replica whose lanes have returned.
func (r *Replica) Close() error {
	r.relink(core.Link{})
	r.abortIncoming()
	for reader := range r.outgoing {
		r.closeOutgoing(reader)
	}
	r.mu.Lock()
	notes := r.core.TakeNotes()
	r.mu.Unlock()
	if notes != nil {
		_ = r.log.SaveNotes(notes) // losing them breaks no promise, and the log may have failed
	}
	return r.log.Close()
}

// Resign makes a leader hand over.
func (r *Replica) Resign() {
	r.mu.Lock()
	defer r.unlock()
	r.core.Resign()
}

// Force runs one of the core's methods for the checks, such as ForceLeading.
func (r *Replica) Force(f func(*core.Core)) {
	r.mu.Lock()
	defer r.unlock()
	f(r.core)
}

// Report describes the replica.
func (r *Replica) Report() core.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.core.Report()
	if r.err != nil {
		report.Link = core.Link{}
	}
	return report
}

// Progress is the cheap part of a report.
func (r *Replica) Progress() core.Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.core.Progress()
}
