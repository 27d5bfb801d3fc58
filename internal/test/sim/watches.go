package sim

import (
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// maxWatchers is the most watches that a visit has at a time.
const maxWatchers = 6

// watches is a visit's part in invariant 15. Each [watcher] checks its own events.
type watches struct {
	watchers []*watcher
	// shown is the greatest zxid in a reply so far, and notified that in an event.
	shown, notified int64
	// strays counts the events for watches that had fired, ended or been cancelled.
	strays int
	// unfired holds the one-shot watches that ended with the attachment.
	unfired []backend.Watch
}

// addWatch sets a watch of a random kind, as package client does: each has a watcher
// of its own.
func (v *visit) addWatch() {
	w := v.process.world
	if len(v.watchers) >= maxWatchers {
		// Watches have to last, or few would live to see a snapshot.
		if !w.chance(0.1) {
			return
		}
		v.cancelOldestWatch()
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
	v.submitWatch(req, backend.Watch{Path: req.Op.Path, Mode: req.Mode})
}

func (v *visit) submitWatch(req backend.Request, target backend.Watch) {
	w := &watcher{visit: v, Watch: target}
	v.watchers = append(v.watchers, w)
	req.Watcher = w
	w.op = v.submit(req)
}

func (v *visit) cancelOldestWatch() {
	oldest := v.watchers[0]
	oldest.check(v.process.pipeline.Zxid())
	v.session.Unwatch(oldest)
	oldest.over = true
	v.watchers = v.watchers[1:]
}

// watchesToRestore returns what a network client takes to its next connection: the
// one-shot watches that have not fired, and the zxid up to which they are sure.
func (v *visit) watchesToRestore() backend.Extras {
	list := slices.Clone(v.unfired)
	for _, w := range v.watchers {
		if w.restorable() {
			list = append(list, w.Watch)
		}
	}
	return backend.Extras{Watches: list, Since: v.shown}
}

func (v *visit) restoreWatches(from backend.Extras) {
	for _, target := range from.Watches {
		extras := &backend.Extras{Watches: []backend.Watch{target}, Since: from.Since}
		v.submitWatch(backend.Request{Opcode: zkops.OpSetWatches, Extras: extras}, target)
	}
}

// noteReply runs inside the pipeline, so it sees the true order of replies and events.
func (v *visit) noteReply(call *backend.Call) {
	if !v.state.Final() {
		v.shown = max(v.shown, call.Zxid)
	}
}

// checkWatches checks the events so far against all that the node has applied.
func (v *visit) checkWatches() {
	if v.strays > 0 {
		v.process.failf(15, "attachment %x gets an event for a watch that is over", v.session.Token())
	}
	if len(v.watchers) == 0 {
		return
	}
	applied := v.process.pipeline.Zxid()
	for _, w := range v.watchers {
		w.check(applied)
	}
	v.watchers = slices.DeleteFunc(v.watchers, func(w *watcher) bool { return w.over })
}

// checkWatchesAcross checks the watches on a pipeline before and after install, which
// makes it load a snapshot. At no other time may a watch skip changes.
func (w *world) checkWatchesAcross(p *pipeline.Pipeline, install func() error) error {
	var started []*watcher
	for _, c := range w.clients {
		for _, v := range c.visits {
			if v.process.pipeline != p {
				continue
			}
			v.checkWatches()
			for _, watcher := range v.watchers {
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
		watcher.checkSnapshot(p.Zxid())
	}
	return nil
}
