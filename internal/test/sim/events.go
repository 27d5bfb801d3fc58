package sim

import (
	"container/heap"
	"time"
)

// An event is one scheduled step of the simulation.
type event struct {
	at    time.Duration
	order int // breaks ties, so that simultaneous events run in the order in which they were scheduled
	// process, if set, is the process in which the event runs. The event is postponed while the process is
	// paused, and dropped if the process has ended.
	process *process
	run     func()
}

// An eventQueue is a [heap.Interface] that yields the earliest event first.
type eventQueue struct {
	events []*event
	pushed int
}

func (q *eventQueue) Len() int { return len(q.events) }

func (q *eventQueue) Swap(i, j int) { q.events[i], q.events[j] = q.events[j], q.events[i] }

func (q *eventQueue) Push(e any) { q.events = append(q.events, e.(*event)) }

func (q *eventQueue) Less(i, j int) bool {
	a, b := q.events[i], q.events[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *eventQueue) Pop() any {
	last := q.events[len(q.events)-1]
	q.events = q.events[:len(q.events)-1]
	return last
}

// after schedules the function run to be called in process p once d has passed. For an event outside any process,
// p is nil.
//
// Every event in a process is followed by [process.afterStep]. Code that calls into a process from outside
// therefore schedules an empty event there, so that the effects of the call are checked and acted on.
func (w *world) after(d time.Duration, p *process, run func()) {
	w.events.pushed++
	heap.Push(&w.events, &event{at: w.now + d, order: w.events.pushed, process: p, run: run})
}

// runUntil runs every event that is due by the deadline, and then advances the clock to the deadline.
func (w *world) runUntil(deadline time.Duration) {
	for len(w.events.events) > 0 && w.events.events[0].at <= deadline {
		e := heap.Pop(&w.events).(*event)
		w.now = e.at
		w.runEvent(e)
		w.result.Steps++
	}
	w.now = deadline
}

func (w *world) runEvent(e *event) {
	p := e.process
	if p == nil {
		e.run()
		return
	}
	if p.ended {
		return
	}
	if p.pausedUntil > w.now {
		w.after(p.pausedUntil-w.now, p, e.run)
		return
	}
	e.run()
	p.afterStep()
}

// chance returns true with probability p.
func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// between draws a duration uniformly from lo to hi, inclusive.
func (w *world) between(lo, hi time.Duration) time.Duration {
	return lo + time.Duration(w.rand.Int64N(int64(hi-lo)+1))
}

// around draws a delay with a long tail: from d/4 to 2*d, and twenty times as much in 2% of draws.
func (w *world) around(d time.Duration) time.Duration {
	if w.chance(0.02) {
		d *= 20
	}
	return w.between(d/4, 2*d)
}

// pick draws one of the choices. Repeat a choice to give it more weight.
func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
