// Package sim runs the product's own protocol core, log, state machine and session
// pipeline on one goroutine, under faults that one seed decides, and checks its
// invariants after every step.
//
// Only the goroutines, the sockets and the clocks are replaced. A run has two
// phases: faults, and then calm, in which the ensemble must make progress.
package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

// A Result describes one run.
type Result struct {
	Commits, Faults, Steps int
	Paths                  Paths
	// Err is the first broken invariant, if any.
	Err error
}

// Run simulates one seed. If trace is not nil, it gets a line for everything that
// happens.
func Run(seed uint64, trace io.Writer) (result Result) {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), trace: trace}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case violation:
			w.result.Err = fmt.Errorf("seed %d at %v: %s", seed, w.now, failure)
		default:
			w.result.Err = fmt.Errorf("seed %d at %v: panic: %v\n%s", seed, w.now, failure, debug.Stack())
		}
		result = w.result
	}()
	w.build()
	w.injectFaults()
	w.runUntil(w.plan.stormLasts)
	w.calmDown()
	return w.result
}

type world struct {
	rand   *rand.Rand
	trace  io.Writer
	result Result
	plan   plan

	now    time.Duration
	events eventQueue
	calm   bool
	coups  int // how many of the next leaders are cut off as they take over

	// mayRegroup means that a majority of the voters have moved, and mayRefuse that nodes
	// may have cause to refuse each other.
	mayRegroup, mayRefuse bool
	addresses, slots      int // how many have been given out

	nodes    []*node // by id - 1; observers come last
	machines []*node // those, and then the strays
	network  network
	clients  []*client
	truth    truth
	ledger   ledger
	operator operator
}

func (w *world) build() {
	w.plan = w.drawPlan()
	w.tracef(nil, "plan %+v", w.plan)
	w.truth.init(w)
	w.ledger.init(w)
	w.operator.init(w)
	for id := 1; id <= w.plan.voters+w.plan.observers; id++ {
		w.nodes = append(w.nodes, newNode(w, id))
	}
	w.network.world = w
	for _, n := range w.nodes {
		n.list = w.seatsFor(w.operator.wanted)
		n.bindsWildcard = w.chance(w.plan.wildcards)
		w.after(w.between(0, w.plan.startsWithin), nil, n.start)
	}
	if w.plan.restored {
		w.restoreBackup()
	}
	for range w.plan.clients {
		w.clients = append(w.clients, newClient(w))
	}
}

// restoreBackup makes the run start from a backup, restored on one voter or on several.
func (w *world) restoreBackup() {
	w.mayRefuse = true
	w.truth.startFrom(restoredAt)
	w.ledger.startFrom(restoredState(restoredAt))
	first := w.rand.IntN(w.plan.voters)
	for i, n := range w.nodes[:w.plan.voters] {
		if i == first || w.chance(0.6) {
			n.disk.restore(restoredAt)
		}
	}
}

// A violation is a broken invariant. It unwinds the run as a panic.
type violation string

// failf takes the number that the invariant has in docs/guarantees.md.
func (w *world) failf(invariant int, format string, args ...any) {
	text := fmt.Sprintf("invariant %d: ", invariant) + fmt.Sprintf(format, args...)
	w.tracef(nil, "FAILED %s", text)
	panic(violation(text))
}

func (w *world) tracef(n *node, format string, args ...any) {
	if w.trace == nil {
		return
	}
	who := "-"
	if n != nil {
		who = fmt.Sprint(n.id)
		if n.stray {
			who += "'"
		}
	}
	fmt.Fprintf(w.trace, "%11.6f %s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
}

type event struct {
	at    time.Duration
	order int
	// process, if set, is where the event happens: it waits while that is paused,
	// and is dropped if that has ended.
	process *process
	run     func()
}

type eventQueue struct {
	events []*event
	pushed int
}

func (q *eventQueue) Len() int      { return len(q.events) }
func (q *eventQueue) Swap(i, j int) { q.events[i], q.events[j] = q.events[j], q.events[i] }
func (q *eventQueue) Push(e any)    { q.events = append(q.events, e.(*event)) }

func (q *eventQueue) Less(i, j int) bool {
	a, b := q.events[i], q.events[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *eventQueue) Pop() any {
	last := q.events[len(q.events)-1]
	q.events = q.events[:len(q.events)-1]
	return last
}

func (w *world) after(d time.Duration, p *process, run func()) {
	w.events.pushed++
	heap.Push(&w.events, &event{at: w.now + d, order: w.events.pushed, process: p, run: run})
}

func (w *world) runUntil(deadline time.Duration) {
	for len(w.events.events) > 0 && w.events.events[0].at <= deadline {
		e := heap.Pop(&w.events).(*event)
		w.now = e.at
		switch p := e.process; {
		case p == nil:
			e.run()
		case p.ended:
		case p.pausedUntil > w.now:
			w.after(p.pausedUntil-w.now, p, e.run)
		default:
			e.run()
			p.afterStep()
		}
		w.result.Steps++
	}
	w.now = deadline
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) between(lo, hi time.Duration) time.Duration {
	return lo + time.Duration(w.rand.Int64N(int64(hi-lo)+1))
}

// around is mostly near d, and now and then far above it.
func (w *world) around(d time.Duration) time.Duration {
	if w.chance(0.02) {
		d *= 20
	}
	return w.between(d/4, 2*d)
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
