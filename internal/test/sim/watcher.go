package sim

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A watcher holds one watch, and compares its events with the model's changes (invariant 15).
type watcher struct {
	// If a read sets the watch, Watch.Mode is known only once the reply has arrived.
	backend.Watch
	attachment *attachment
	op         *operation // the call that sets the watch

	started  bool // the reply has been checked, and the watch is set
	finished bool // any further event is a failure
	// cursor is an index into the model's changes. All earlier changes have been checked against this watch.
	cursor int
	events []receivedEvent // received and not yet checked
}

// A receivedEvent is a watch event, together with what the client had received before it.
type receivedEvent struct {
	change
	class  backend.EventKind
	mzxid  int64
	exists bool
	// shown and notified are the greatest zxids in the replies, and in the events, that the attachment had received
	// before this event. They are used to check the order of delivery.
	shown, notified int64
}

// Notify implements [backend.Watcher]. It only records the event, to be checked later. The pipeline may call a
// session's watchers in map order, and that order must not influence the run.
func (w *watcher) Notify(e *backend.Event) {
	a := w.attachment
	if w.finished {
		a.lateEvents++
		return
	}
	w.events = append(w.events, receivedEvent{
		change: change{zxid: e.Zxid, kind: e.Type, path: e.Path},
		class:  e.Kind, mzxid: e.Stat.Mzxid, exists: e.Exists, shown: a.shown, notified: a.notified,
	})
	a.notified = max(a.notified, e.Zxid)
}

func (w *watcher) oneShot() bool { return w.Mode&watch.OneShot != 0 }

// restorable reports whether the client would set this watch again on a new connection. It would not if the
// watch's reply arrived after the attachment had ended.
func (w *watcher) restorable() bool {
	return w.started && w.oneShot() && w.op.Zxid <= w.attachment.shown
}

func (w *watcher) changes() *changeLog { return &w.attachment.process.model.changes }

func (w *watcher) failf(format string, args ...any) {
	p := w.attachment.process
	p.failf(15, "a watch of mode %d on %q at node %d %s", w.Mode, w.Path, p.id, fmt.Sprintf(format, args...))
}

func (c change) String() string {
	return fmt.Sprintf("event %d of %q at %v", c.kind, c.path, zxid(c.zxid))
}

// take removes and returns the oldest unchecked event, if that event is of the given class.
func (w *watcher) take(class backend.EventKind) (receivedEvent, bool) {
	if len(w.events) == 0 || w.events[0].class != class {
		return receivedEvent{}, false
	}
	first := w.events[0]
	w.events = w.events[1:]
	return first, true
}

// nextExpected returns the next change that triggers the watch, if there is one at or before z. It advances the
// cursor past every change that it has examined.
func (w *watcher) nextExpected(z int64) (change, bool) {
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

// check verifies that the watch has reported each change that triggers it, up to the last zxid that its node has
// applied, and nothing else.
func (w *watcher) check(applied int64) {
	if !w.op.done {
		return
	}
	if !w.started && !w.finished {
		w.start()
	}
	for _, e := range w.events {
		switch {
		case w.finished:
			w.failf("reports %v after it has finished", e.change)
		case e.class == backend.Change:
			w.checkChange(e, applied)
		case e.class == backend.End:
			w.checkEnd(e)
		default:
			w.failf("reports an unexpected gap or initial state")
		}
	}
	w.events = w.events[:0]
	if w.finished {
		return
	}
	if w.attachment.state.Final() && w.attachment.session.State().Final() {
		w.failf("is not told that its attachment has ended")
	}
	w.checkNothingMissed(applied)
}

func (w *watcher) checkNothingMissed(z int64) {
	missed, expected := w.nextExpected(z)
	if expected {
		w.failf("misses %v", missed)
	}
}

// start checks the reply to the call that sets the watch. The watch must begin at exactly the state that the reply
// shows.
func (w *watcher) start() {
	op := w.op
	missing := errors.Is(op.Err, tree.ErrNoNode)
	if op.Err != nil && (!missing || op.Opcode != zkops.OpExists) {
		w.finished = true
		return
	}
	w.started = true
	w.cursor = countUpTo(w.changes().all, op.Zxid)
	switch op.Opcode {
	case zkops.OpSetWatches:
		w.attachment.process.cover(watchRestored)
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

// checkState checks the watched znode's initial state against the model at z.
func (w *watcher) checkState(z, mzxid int64, exists bool) {
	wantMzxid, wantExists := w.changes().nodeAt(w.Path, z)
	if exists != wantExists || mzxid != wantMzxid {
		w.failf("starts at %v from the version %v, but the model has %v", zxid(z), zxid(mzxid), zxid(wantMzxid))
	}
}

func (w *watcher) checkChange(e receivedEvent, applied int64) {
	want, expected := w.nextExpected(applied)
	switch {
	case !expected:
		w.failf("reports %v, which is spurious or repeated", e.change)
	case e.change != want:
		w.failf("reports %v, but the next change is %v", e.change, want)
	case e.zxid < e.notified:
		w.failf("reports %v after another watch's event at %v", e.change, zxid(e.notified))
	}
	w.checkBeforeReplies(e, want)
	w.finished = w.oneShot()
}

// checkBeforeReplies checks that an event arrived before any reply that reflects the change which caused it.
func (w *watcher) checkBeforeReplies(e receivedEvent, cause change) {
	if e.shown >= cause.zxid {
		w.failf("reports %v after a reply that shows %v", cause, zxid(e.shown))
	}
}

// checkEnd checks the event that announces the end of the attachment. The watch must have reported every change
// that a reply has shown.
func (w *watcher) checkEnd(e receivedEvent) {
	if !w.attachment.state.Final() {
		w.failf("ends while its attachment is alive")
	}
	w.checkNothingMissed(e.shown)
	w.finished = true
	if w.restorable() {
		w.attachment.unfired = append(w.attachment.unfired, w.Watch)
	}
}

// checkSnapshot is called after the node has installed a snapshot at z. If the snapshot skipped a change that the
// watch covers, a one-shot watch must fire, and any other watch must report a gap.
func (w *watcher) checkSnapshot(z int64) {
	if len(w.events) > 0 && w.events[0].class == backend.End {
		return
	}
	if w.oneShot() {
		w.checkCatchUp(z, false)
		return
	}
	missed, expected := w.nextExpected(z)
	w.cursor = countUpTo(w.changes().all, z)
	gap, reported := w.take(backend.Gap)
	if !expected {
		return
	}
	if !reported {
		w.failf("reports no gap, though a snapshot has skipped %v", missed)
	}
	w.checkBeforeReplies(gap, missed)
	w.attachment.process.cover(watchGap)
}

// checkCatchUp checks the single event that stands for all the changes that a one-shot watch has skipped up to z.
// The changes were skipped between two connections if restored is true, and by a snapshot otherwise.
func (w *watcher) checkCatchUp(z int64, restored bool) {
	missed, expected := w.nextExpected(z)
	w.cursor = countUpTo(w.changes().all, z)
	_, exists := w.changes().nodeAt(w.Path, z)
	want := change{zxid: z, kind: watch.DataChanged, path: w.Path}
	switch {
	case w.Mode == watch.Exists:
		// A znode that was created and deleted again leaves no trace, so it needs no event.
		want.kind = watch.Created
		expected = exists
	case !exists:
		want.kind = watch.Deleted
	case w.Mode == watch.Children:
		want.kind = watch.ChildrenChanged
	}
	if !expected {
		return
	}
	if restored {
		want.zxid = -1 // as in ZooKeeper, the event carries no zxid
	}
	e, fired := w.take(backend.Change)
	if !fired || e.change != want {
		w.failf("has skipped %v, but does not report %v", missed, want)
	}
	w.finished = true
	if restored {
		w.attachment.process.cover(restoredWatchFired)
		return
	}
	w.checkBeforeReplies(e, missed)
	w.attachment.process.cover(oneShotCaughtUp)
}
