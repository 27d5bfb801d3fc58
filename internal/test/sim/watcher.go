package sim

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A watcher holds one watch, and compares its events with the ledger's changes.
type watcher struct {
	// Watch's Mode is known for a read only once the reply has come.
	backend.Watch
	visit *visit
	op    *operation // that sets the watch

	started bool // the reply has been checked, and the watch is set
	over    bool // no more events may come
	// cursor indexes the ledger's changes. Those before it are accounted for.
	cursor  int
	notices []notice // not checked yet
}

// A notice is an event, with what its client had been told before it.
type notice struct {
	change
	class           backend.EventKind
	mzxid           int64
	exists          bool
	shown, notified int64
}

// Notify implements [backend.Watcher]. It only takes notes: the pipeline may call a
// session's watchers in map order, which must not reach the run.
func (w *watcher) Notify(e *backend.Event) {
	v := w.visit
	if w.over {
		v.strays++
		return
	}
	w.notices = append(w.notices, notice{
		change: change{zxid: e.Zxid, kind: e.Type, path: e.Path},
		class:  e.Kind, mzxid: e.Stat.Mzxid, exists: e.Exists, shown: v.shown, notified: v.notified,
	})
	v.notified = max(v.notified, e.Zxid)
}

func (w *watcher) oneShot() bool { return w.Mode&watch.OneShot != 0 }

// restorable is false for a watch whose reply came after its client had stopped listening.
func (w *watcher) restorable() bool { return w.started && w.oneShot() && w.op.Zxid <= w.visit.shown }

func (w *watcher) changes() *changeLog { return &w.visit.process.ledger.changes }

func (w *watcher) failf(format string, args ...any) {
	p := w.visit.process
	p.failf(15, "a watch of mode %d on %q at node %d %s", w.Mode, w.Path, p.id, fmt.Sprintf(format, args...))
}

func (c change) String() string {
	return fmt.Sprintf("event %d of %q at %v", c.kind, c.path, zxid(c.zxid))
}

// take removes the first notice, if it is of the given class.
func (w *watcher) take(class backend.EventKind) (notice, bool) {
	if len(w.notices) == 0 || w.notices[0].class != class {
		return notice{}, false
	}
	first := w.notices[0]
	w.notices = w.notices[1:]
	return first, true
}

// nextOwed moves past the next change that fires the watch, if there is one up to z.
func (w *watcher) nextOwed(z int64) (change, bool) {
	all := w.changes().all
	for w.cursor < len(all) && all[w.cursor].zxid <= z {
		c := all[w.cursor]
		w.cursor++
		if c.fires(w.Path, w.Mode) {
			return c, true
		}
	}
	return change{}, false
}

// check requires that the watch has reported exactly what its node has applied.
func (w *watcher) check(applied int64) {
	if !w.op.done {
		return
	}
	if !w.started && !w.over {
		w.start()
	}
	for _, n := range w.notices {
		switch {
		case w.over:
			w.failf("is over, and reports %v", n.change)
		case n.class == backend.Change:
			w.checkChange(n, applied)
		case n.class == backend.End:
			w.checkEnd(n)
		default:
			w.failf("reports a gap or a first state for no reason")
		}
	}
	w.notices = w.notices[:0]
	if w.over {
		return
	}
	if w.visit.state.Final() && w.visit.session.State().Final() {
		w.failf("is not told that its attachment has ended")
	}
	w.checkNothingOwed(applied)
}

func (w *watcher) checkNothingOwed(z int64) {
	missed, owed := w.nextOwed(z)
	if owed {
		w.failf("misses %v", missed)
	}
}

// start checks that the watch begins at the very state that its reply shows.
func (w *watcher) start() {
	op := w.op
	missing := errors.Is(op.Err, tree.ErrNoNode)
	if op.Err != nil && (!missing || op.Opcode != zkops.OpExists) {
		w.over = true
		return
	}
	w.started = true
	w.cursor = countUpTo(w.changes().all, op.Zxid)
	switch op.Opcode {
	case zkops.OpSetWatches:
		w.visit.process.reach(watchRestored)
		w.cursor = countUpTo(w.changes().all, op.Since)
		w.checkCatchUp(op.Zxid, true)
		return
	case zkops.OpAddWatch:
		current, ok := w.take(backend.Current)
		if !ok {
			w.failf("does not begin with the current state")
		}
		w.checkState(op.Zxid, current.mzxid, current.exists)
		return
	case zkops.OpGetChildren2:
		w.Mode = watch.Children
	default:
		w.Mode = watch.Data
	}
	if missing {
		w.Mode = watch.Exists
	}
	w.checkState(op.Zxid, op.Stat.Mzxid, !missing)
}

func (w *watcher) checkState(z, mzxid int64, exists bool) {
	wantMzxid, wantExists := w.changes().nodeAt(w.Path, z)
	if exists != wantExists || mzxid != wantMzxid {
		w.failf("starts at %v from the version %v, and the ledger has %v", zxid(z), zxid(mzxid), zxid(wantMzxid))
	}
}

func (w *watcher) checkChange(n notice, applied int64) {
	want, owed := w.nextOwed(applied)
	switch {
	case !owed:
		w.failf("invents or repeats %v", n.change)
	case n.change != want:
		w.failf("reports %v, and the next is %v", n.change, want)
	case n.zxid < n.notified:
		w.failf("reports %v after another watch's event at %v", n.change, zxid(n.notified))
	}
	w.checkBeforeReplies(n, want)
	w.over = w.oneShot()
}

func (w *watcher) checkBeforeReplies(n notice, cause change) {
	if n.shown >= cause.zxid {
		w.failf("reports %v after a reply that shows %v", cause, zxid(n.shown))
	}
}

func (w *watcher) checkEnd(n notice) {
	if !w.visit.state.Final() {
		w.failf("ends while its attachment lives")
	}
	w.checkNothingOwed(n.shown)
	w.over = true
	if w.restorable() {
		w.visit.unfired = append(w.visit.unfired, w.Watch)
	}
}

// checkSnapshot follows the install of a snapshot at z.
func (w *watcher) checkSnapshot(z int64) {
	if len(w.notices) > 0 && w.notices[0].class == backend.End {
		return
	}
	if w.oneShot() {
		w.checkCatchUp(z, false)
		return
	}
	missed, owed := w.nextOwed(z)
	w.cursor = countUpTo(w.changes().all, z)
	gap, reported := w.take(backend.Gap)
	if !owed {
		return
	}
	if !reported {
		w.failf("reports no gap, though a snapshot has skipped %v", missed)
	}
	w.checkBeforeReplies(gap, missed)
	w.visit.process.reach(watchGap)
}

// checkCatchUp checks the one event that stands for all that a one-shot watch has
// skipped up to z, in a snapshot or, if it is restored, between two connections.
func (w *watcher) checkCatchUp(z int64, restored bool) {
	missed, owed := w.nextOwed(z)
	w.cursor = countUpTo(w.changes().all, z)
	_, exists := w.changes().nodeAt(w.Path, z)
	want := change{zxid: z, kind: watch.DataChanged, path: w.Path}
	switch {
	case w.Mode == watch.Exists:
		// A znode that came and went has left no trace, and no read can show it.
		want.kind = watch.Created
		owed = exists
	case !exists:
		want.kind = watch.Deleted
	case w.Mode == watch.Children:
		want.kind = watch.ChildrenChanged
	}
	if !owed {
		return
	}
	if restored {
		want.zxid = -1 // as in ZooKeeper, the event does not name its cause
	}
	n, fired := w.take(backend.Change)
	if !fired || n.change != want {
		w.failf("has skipped %v, and does not report %v", missed, want)
	}
	w.over = true
	if restored {
		w.visit.process.reach(restoredWatchFired)
		return
	}
	w.checkBeforeReplies(n, missed)
	w.visit.process.reach(oneShotCaughtUp)
}
