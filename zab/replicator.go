package zab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/base/ticker"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/internal/zab/mesh"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

const (
	// handOverTimeout bounds how long Close waits for a successor.
	handOverTimeout = time.Second
	// pollInterval is for the rare waits on what other nodes report.
	pollInterval = 10 * time.Millisecond
)

// A Replicator is one node of an ensemble. It is safe for concurrent use.
type Replicator struct {
	cfg      Config
	replica  *replica.Replica
	mesh     *mesh.Mesh
	probe    *hooks.Hooks
	done     chan struct{}
	closeErr error // set before done is closed

	// link wraps the replica's current link, and is nil while there is none. Each link is wrapped once, so
	// Config.OnLink and Replicator.Link hand out the same pointer.
	link atomic.Pointer[Link]
}

// Start recovers the node's directory, restores machine from its newest snapshot
// and joins the ensemble. It does not wait for a quorum. machine must be in
// its initial state.
func Start(cfg Config, machine StateMachine) (*Replicator, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, fmt.Errorf("bad configuration: %w", err)
	}
	r := &Replicator{cfg: cfg, probe: hooks.Of(cfg.Transport), done: make(chan struct{})}
	limits := cmp.Or(r.probe.Limits, core.DefaultLimits())
	r.replica, err = replica.Open(replica.Config{
		Core: core.Config{
			ID: cfg.ID, Members: seatsOf(cfg.Founders), Peers: cfg.Peers, Dynamic: cfg.DynamicMembership, MachineVersion: cfg.MachineVersion,
			Cluster: rand.Uint64() | 1, Run: rand.Uint64(), StartedAt: time.Now().UnixMilli(), Limits: limits,
		},
		Dir: cfg.Dir, Log: txnlog.Options{FS: cfg.FS}, SnapshotEvery: cfg.SnapshotEvery,
		Machine: machine, Answer: cfg.Answer, OnVersion: cfg.OnVersion, Logger: cfg.Logger, ScrubPause: replica.DefaultScrubPause,
		Now: func() int64 { return time.Now().UnixMilli() },
		// Yielding is not enough: Go looks at the network only when nothing can run.
		Yield: func() { time.Sleep(50 * time.Microsecond) },
		OnMembers: func(m *core.Membership) {
			if cfg.OnMembers != nil {
				cfg.OnMembers(cfg.membershipOf(m))
			}
		},
		OnLink: r.setLink,
	})
	if err != nil {
		return nil, err
	}
	if err := r.connect(); err != nil {
		return nil, errors.Join(err, r.replica.Close())
	}
	r.probe.Kill = func() { r.replica.Stop(ErrStopped) }
	go r.run()
	return r, nil
}

// setLink wraps a new link, or nil when a link ends, and passes it to the application.
func (r *Replicator) setLink(inner *replica.Link) {
	var link *Link
	if inner != nil {
		link = &Link{inner: inner}
	}
	r.link.Store(link)
	if r.cfg.OnLink != nil {
		r.cfg.OnLink(link)
	}
}

func (r *Replicator) connect() (err error) {
	if err := r.cfg.checkAgainst(r.replica.Report()); err != nil {
		return err
	}
	r.mesh, err = mesh.Start(mesh.Config{ID: r.cfg.ID, ListenAddr: r.cfg.ListenAddr, Transport: r.cfg.Transport, Logger: r.cfg.Logger}, r.replica)
	return err
}

func (r *Replicator) run() {
	defer close(r.done)
	var lanes sync.WaitGroup
	for lane := range replica.WorkerCount {
		lanes.Go(func() { r.replica.Run(lane) })
	}
	ticker.Every(core.TickInterval, r.replica.Stopped(), func() {
		r.probe.Hold()
		r.replica.Tick()
	})
	r.mesh.Close()
	lanes.Wait()
	r.closeErr = r.replica.Close()
	if err := r.replica.Err(); !errors.Is(err, ErrStopped) {
		r.cfg.Logger.Error("stopped by a fault", "error", err)
	}
}

// Link waits until the node has a leader and has caught up with it. If ctx ends
// first, the error says what the node is waiting for.
func (r *Replicator) Link(ctx context.Context) (*Link, error) {
	return r.awaitLink(ctx, func(*Link) bool { return true })
}

func (r *Replicator) awaitLink(ctx context.Context, acceptable func(*Link) bool) (*Link, error) {
	for {
		if err := r.replica.Err(); err != nil {
			return nil, err
		}
		// The replica calls setLink just before it publishes a link. If the two differ, changed is about to close.
		published, changed := r.replica.Link()
		link := r.link.Load()
		if link != nil && link.inner == published && acceptable(link) {
			return link, nil
		}
		select {
		case <-changed:
		case <-r.replica.Stopped():
		case <-ctx.Done():
			return nil, fmt.Errorf("%s: %w", r.obstacle(), ctx.Err())
		}
	}
}

// Ready is Link that also waits until the node's vote counts, if it is meant to vote, and
// while its disk is stalled. Until then, stopping another voter may cost the quorum.
func (r *Replicator) Ready(ctx context.Context) error {
	for {
		if _, err := r.Link(ctx); err != nil {
			return err
		}
		report := r.replica.Report()
		var reason string
		switch {
		case report.Link.ID == 0:
			reason = r.obstacle()
		case len(report.Obstacles) > 0:
			reason = fmt.Sprintf("node %d does not vote yet: %s", r.cfg.ID, strings.Join(report.Obstacles, "; "))
		case report.DiskStalled:
			reason = fmt.Sprintf("the disk of node %d has stalled", r.cfg.ID)
		default:
			return nil
		}
		if !pause(ctx) {
			return fmt.Errorf("%s: %w", reason, ctx.Err())
		}
	}
}

// pause waits for pollInterval, and reports whether ctx is still live.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(pollInterval):
		return true
	case <-ctx.Done():
		return false
	}
}

// Commit proposes a copy of data and returns once this node has applied it. After
// an error that is not [ErrOutcomeUnknown], this call has proposed nothing; that
// says nothing of an earlier call with the same data.
func (r *Replicator) Commit(ctx context.Context, data []byte) error {
	for ctx.Err() == nil {
		link, err := r.Link(ctx)
		if err != nil {
			return err
		}
		switch err := link.Propose(bytes.Clone(data)); {
		case errors.Is(err, ErrLinkEnded):
			_ = link.await(ctx, func(func()) error { return nil }) // the loop reports an ended ctx
		case err != nil:
			return err
		default:
			if err := link.await(ctx, link.Flush); err != nil {
				return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
			}
			return nil
		}
	}
	return ctx.Err()
}

// Sync returns once this node has applied every record that was committed before
// the call. A read of the state machine after it is linearizable.
func (r *Replicator) Sync(ctx context.Context) error { return r.pass(ctx, (*Link).Barrier) }

// pass waits for a barrier, on whichever link lasts long enough.
func (r *Replicator) pass(ctx context.Context, barrier func(*Link, func()) error) error {
	for {
		link, err := r.Link(ctx)
		if err != nil {
			return err
		}
		if err := link.await(ctx, func(done func()) error { return barrier(link, done) }); !errors.Is(err, ErrLinkEnded) {
			return err
		}
	}
}

// Close hands leadership over if another node can take it, and stops the node. It
// leaves no goroutine, and may be called more than once.
func (r *Replicator) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	_ = r.HandOver(ctx) // without it the others hold an ordinary election
	r.replica.Stop(ErrStopped)
	<-r.done
	return r.closeErr
}

// Done is closed when the node has stopped, by Close or by a fault such as a
// failed fsync.
func (r *Replicator) Done() <-chan struct{} { return r.done }

// Err returns nil while the node runs, and then [ErrStopped] or the fault.
func (r *Replicator) Err() error { return r.replica.Err() }
