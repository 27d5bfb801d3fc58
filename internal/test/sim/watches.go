package sim

import (
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// maxWatchers is the maximum number of watches that an attachment has at a time.
const maxWatchers = 6

// watches holds an attachment's state for checking invariant 15. Each [watcher] checks its own events.
type watches struct {
	watchers []*watcher
	// shown is the greatest zxid in any reply so far, and notified is the greatest in any event.
	shown, notified int64
	// lateEvents counts the events for watches that had already fired, ended or been cancelled.
	lateEvents int
	// unfired holds the one-shot watches that had not fired when the attachment ended. A network client sets them
	// again on its next connection.
	unfired []backend.Watch
}

// addWatch sets a watch of a random kind. As in package client, each watch has its own watcher.
func (a *attachment) addWatch() {
	w := a.process.world
	if len(a.watchers) >= maxWatchers {
		// Replace watches rarely, so that enough of them last until a snapshot is installed.
		if !w.chance(0.1) {
			return
		}
		a.cancelOldestWatch()
	}
	req := pick(w,
		backend.Request{Opcode: zkops.OpGetData},
		backend.Request{Opcode: zkops.OpExists},
		backend.Request{Opcode: zkops.OpExists},
		backend.Request{Opcode: zkops.OpGetChildren2},
		backend.Request{Opcode: zkops.OpAddWatch, Mode: watch.Persistent, WantCurrent: true},
		backend.Request{Opcode: zkops.OpAddWatch, Mode: watch.Recursive, WantCurrent: true},
	)
	req.Op = tree.Op{Path: pick(w, "/", "/", "/lock", "/box", "/box/lock", "/brief")}
	a.submitWatch(req, backend.Watch{Path: req.Op.Path, Mode: req.Mode})
}

func (a *attachment) submitWatch(req backend.Request, target backend.Watch) {
	w := &watcher{attachment: a, Watch: target}
	a.watchers = append(a.watchers, w)
	req.Watcher = w
	w.op = a.submit(req)
}

func (a *attachment) cancelOldestWatch() {
	oldest := a.watchers[0]
	oldest.check(a.process.pipeline.Store().Zxid())
	a.session.Unwatch(oldest)
	oldest.finished = true
	a.watchers = a.watchers[1:]
}

// watchesToRestore returns what a network client sends on its next connection: the one-shot watches that have not
// fired, and the zxid up to which they are known to have missed nothing.
func (a *attachment) watchesToRestore() backend.Extras {
	list := slices.Clone(a.unfired)
	for _, w := range a.watchers {
		if w.restorable() {
			list = append(list, w.Watch)
		}
	}
	return backend.Extras{Watches: list, Since: a.shown}
}

func (a *attachment) restoreWatches(from backend.Extras) {
	for _, target := range from.Watches {
		extras := &backend.Extras{Watches: []backend.Watch{target}, Since: from.Since}
		a.submitWatch(backend.Request{Opcode: zkops.OpSetWatches, Extras: extras}, target)
	}
}

// noteReply records the zxid of a reply. It is called from inside the pipeline, so it sees replies and events in
// the order in which they were delivered.
func (a *attachment) noteReply(call *backend.Call) {
	if !a.state.Final() {
		a.shown = max(a.shown, call.Zxid)
	}
}

// checkWatches checks the events so far against all that the node has applied.
func (a *attachment) checkWatches() {
	if a.lateEvents > 0 {
		a.process.failf(15, "attachment %x gets an event for a finished watch", a.session.Token())
	}
	if len(a.watchers) == 0 {
		return
	}
	applied := a.process.pipeline.Store().Zxid()
	for _, w := range a.watchers {
		w.check(applied)
	}
	a.watchers = slices.DeleteFunc(a.watchers, func(w *watcher) bool { return w.finished })
}

// checkWatchesAcross checks the watches on a store before and after calling the function install, which loads a
// snapshot into the store. That is the only time at which a watch may skip changes.
func (w *world) checkWatchesAcross(st *store.Store, install func() error) error {
	var started []*watcher
	for _, c := range w.clients {
		for _, a := range c.attachments {
			if a.process.pipeline.Store() != st {
				continue
			}
			a.checkWatches()
			for _, watcher := range a.watchers {
				if watcher.started {
					started = append(started, watcher)
				}
			}
		}
	}
	if err := install(); err != nil {
		return err
	}
	for _, watcher := range started {
		watcher.checkSnapshot(st.Zxid())
	}
	return nil
}
