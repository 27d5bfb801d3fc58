package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/txnlog"
)

// A node is a machine. It outlives its processes and its disks.
type node struct {
	*world
	id        int
	disk      *disk
	process   *process      // nil while down
	clockSkew time.Duration // of the wall clock
	image     *image        // for a rollback

	addr           string
	list           []core.Member // what its next process is configured with
	bindsWildcard  bool
	machineVersion int // the highest that its release supports

	slot          int    // its bit in blocked
	blocked       uint64 // the machines that it cannot send to
	isolatedUntil time.Duration

	held        bool // it is kept down
	stray       bool // it is a second machine with its id
	outsider    bool // it is a stray of another ensemble
	seatAtRisk  bool // a stray may take its seat
	loneFounder bool // it is empty, lists only itself, and has heard of nobody yet
}

// A process is one run of a node.
type process struct {
	*node
	replica  *replica.Replica
	pipeline *pipeline.Pipeline
	seats    []core.Member // that it was started with
	ended    bool

	pausedUntil time.Duration
	// lateUntil is when the first tick after a pause has surely come.
	lateUntil time.Duration
	drowsy    bool // it will pause as its next renewal leaves
	busy      [replica.WorkerCount]bool
	ends      []*end // by peer id - 1
	seen      core.Progress

	listenAddr string // that the core has asked for
	listening  bool
	diallers   []*dialler
}

func newNode(w *world, id int) *node {
	n := &node{world: w, id: id, addr: fmt.Sprint("n", id), slot: w.slots, machineVersion: 1}
	n.disk = newDisk(n)
	w.slots++
	w.machines = append(w.machines, n)
	return n
}

func (n *node) wallClock() int64 {
	const epoch = 1_800_000_000_000
	return epoch + (n.now + n.clockSkew).Milliseconds()
}

// limits leaves out the wait of a lone voter only where the plan does, and before there is an ensemble.
func (n *node) limits() core.Limits {
	limits := n.plan.limits
	if n.truth.membership.Zxid != 0 {
		limits.ListenTicks = uint64(listenTime / core.TickInterval)
	}
	return limits
}

func (n *node) logOptions(fs txnlog.FS) txnlog.Options {
	return txnlog.Options{FS: fs, SegmentSize: n.plan.segmentSize, BlockSize: blockSize, Rand: n.rand.Uint64}
}

// open starts the product on a file system.
func (n *node) open(fs txnlog.FS, logger *slog.Logger) (*process, error) {
	p := &process{node: n, seats: n.list, ends: make([]*end, len(n.nodes))}
	p.pipeline = pipeline.New(pipeline.Config{
		Server: uint8(n.id), Timeouts: session.Limits{Min: 400 * time.Millisecond, Max: time.Minute},
		Elapsed: func() time.Duration { return n.now }, Now: n.wallClock,
		Random: func(b []byte) {
			for i := range b {
				b[i] = byte(n.rand.Uint32())
			}
		},
	})
	peers := map[int]string{}
	for _, s := range p.seats {
		peers[s.ID] = s.Addr
	}
	watched := &watchedMachine{Pipeline: p.pipeline, node: n, version: 1}
	var machine replica.StateMachine = watched
	if n.outsider {
		machine = p.pipeline
	}
	var err error
	p.replica, err = replica.Open(replica.Config{
		Core: core.Config{
			ID: n.id, Members: p.seats, Peers: peers, Dynamic: n.plan.dynamic, MachineVersion: n.machineVersion,
			Cluster: n.rand.Uint64() | 1, Run: n.rand.Uint64(), StartedAt: n.wallClock(), Limits: n.limits(),
		},
		Dir: dataDir, Log: n.logOptions(fs), Machine: machine, SnapshotEvery: n.plan.snapshotEvery, ScrubPause: scrubPause,
		Answer: p.pipeline.Answer, Now: n.wallClock, Logger: logger,
		OnVersion: func(version int) { watched.version = version },
		OnLink: func(link *replica.Link) {
			if link == nil {
				p.pipeline.SetLink(nil)
			} else {
				p.pipeline.SetLink(link)
			}
		},
	})
	return p, err
}

func (n *node) start() {
	if n.process != nil || n.held {
		return
	}
	if !n.stray {
		n.operator.avoidSecondBootstrap(n)
	}
	if n.loneFounder {
		// Its peers dial no node that they are connected to, and a timeout may outlast its listening.
		n.network.resetStale(n)
	}
	if n.chance(n.plan.upgrades) {
		n.machineVersion = latestMachineVersion
	}
	n.tracef(n, "starts at %s with %v", n.addr, n.list)
	if !n.outsider && n.ambushed() {
		n.disk.failSoon(errPowerCut)
	}
	copiedID := n.disk.copiedID()
	p, err := n.open(n.disk.fs(), slog.New(logReader{n}))
	if n.disk.failure != nil {
		if err == nil {
			n.process = p
		}
		n.diskFailed()
		return
	}
	if err != nil {
		n.cannotStart(err)
		return
	}
	n.process = p
	if copiedID != 0 && p.replica.Report().Disk == copiedID {
		n.failf(17, "node %d starts on copied files, under their original's disk id", n.id)
	}
	if !n.outsider {
		n.disk.recovered(p.replica.Report())
	}
	p.followRoutes()
	n.after(n.between(0, core.TickInterval), p, p.tick)
	n.after(0, p, func() {})
}

// latestMachineVersion is that of an imaginary release, whose rules are the same as the first's.
const latestMachineVersion = 2

// upgradeIfTooOld reports whether err says that the node needs a newer release.
func (n *node) upgradeIfTooOld(err error) bool {
	if n.machineVersion == latestMachineVersion || !strings.Contains(err.Error(), "too old") {
		return false
	}
	n.reach(tooOld)
	n.machineVersion = latestMachineVersion
	return true
}

// cannotStart does what an operator would. A node that lists only itself does not set damage aside.
func (n *node) cannotStart(err error) {
	_, damage := errors.AsType[*txnlog.DamageError](err)
	switch {
	case damage && n.disk.tainted && len(n.list) == 1 && n.list[0].ID == n.id:
		n.disk.wipe()
	case !n.upgradeIfTooOld(err):
		n.failf(9, "node %d cannot start unaided: %v", n.id, err)
	}
	n.stop(killed)
}

func (p *process) tick() {
	p.replica.Tick()
	p.pipeline.Tick()
	p.pipeline.Sweep()
	p.after(core.TickInterval, p, p.tick)
}

// afterStep checks what a step has done, and sets off the work that it has made.
func (p *process) afterStep() {
	if p.ended {
		return
	}
	if p.disk.failure != nil && (errors.Is(p.disk.failure, errPowerCut) || p.replica.Err() != nil) {
		p.diskFailed()
		return
	}
	if err := p.replica.Err(); err != nil {
		if _, damage := errors.AsType[*txnlog.DamageError](err); (!damage || !p.disk.tainted) && !p.upgradeIfTooOld(err) {
			p.failf(12, "node %d has stopped: %v", p.id, err)
		}
		p.stop(killed)
		return
	}
	switch {
	case p.outsider:
		p.watchOutsider()
	case p.loneFounder:
		p.truth.checkProgress(p)
		p.watchLoneFounder()
	default:
		p.truth.checkProgress(p)
	}
	if p.ended {
		return
	}
	select {
	case <-p.replica.RoutesChanged():
		p.followRoutes()
	default:
	}
	for lane := range replica.WorkerCount {
		if !p.busy[lane] {
			p.startTask(lane)
		}
	}
	for _, e := range p.ends {
		if e != nil {
			e.sendSoon()
		}
	}
	for _, c := range p.clients {
		c.collect(p)
	}
}

// startTask makes three steps of a task, so that anything can come between its
// start, its effect and the news of it.
func (p *process) startTask(lane replica.Worker) {
	task, ok := p.replica.Take(lane)
	if !ok {
		return
	}
	p.busy[lane] = true
	takes := p.around(p.plan.diskTime)
	switch lane {
	case replica.ApplyWorker:
		takes = p.around(p.plan.cpuTime)
	case replica.FetchWorker:
		p.reach(fedFromDisk)
	case replica.CheckWorker:
	default:
		takes = max(takes, p.disk.stalledUntil-p.now)
	}
	p.after(takes, p, func() {
		finish := p.disk.run(task)
		if task.Snapshots != 0 && !p.outsider {
			p.truth.checkSnapshot(p.disk, task.Snapshots)
		}
		p.after(p.around(p.plan.cpuTime), p, func() {
			p.busy[lane] = false
			p.replica.Finish(finish)
			if task.Job != nil && p.disk.failure != nil && p.disk.failedIn == task.Job && p.replica.Err() == nil {
				p.failf(8, "node %d goes on after its log has failed", p.id)
			}
		})
	})
}

// An exit is a way for a process to end.
type exit int

const (
	closed   exit = iota // it closes its files
	killed               // what it wrote stays in the page cache
	poweroff             // what it did not sync may be lost, torn or reordered
)

func (n *node) diskFailed() {
	if errors.Is(n.disk.failure, errPowerCut) {
		n.stop(poweroff)
		return
	}
	n.reach(diskFault)
	n.stop(pick(n.world, killed, poweroff))
}

// stop ends the node's process, if it has one, and schedules the next.
func (n *node) stop(how exit) {
	n.tracef(n, "stops: %s", [...]string{"closed", "killed", "power off"}[how])
	if p := n.process; p != nil {
		if how != closed {
			n.disk.failure = errPowerCut
		}
		p.replica.Stop(replica.ErrStopped)
		p.pipeline.Stop(replica.ErrStopped)
		_ = p.replica.Close() // it fails if the disk does
		for _, c := range n.clients {
			c.collect(p)
		}
		p.ended, n.process = true, nil
		n.network.lose(p, how != poweroff || n.chance(0.5))
	}
	n.disk.reset(how == poweroff)
	n.after(pick(n.world, time.Millisecond, 50*time.Millisecond, n.between(0, 2*time.Second)), nil, n.start)
}
