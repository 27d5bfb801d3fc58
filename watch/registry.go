package watch

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
)

// A Registry holds watches. W identifies a watcher, such as a connection. The zero value is an empty registry.
//
// A Registry is not safe for concurrent use. The caller already needs a lock to make a read and its watch atomic
// with respect to writes, and that lock should also guard the registry.
type Registry[W comparable] struct {
	paths    map[string]*watchedPath[W]
	children map[string][]*watchedPath[W] // the values of paths, by the path of their parent
	watchers map[W]*watcher[W]
	unswept  []*watcher[W] // the detached watchers that may still have entries, oldest first

	counts // the sum over watchers
	// recursiveByLength counts the recursive watches by the length of their path. Trigger looks up only the
	// ancestors that have one of those lengths.
	recursiveByLength []int32
	triggers          uint64 // numbers the calls to Trigger, for watcher.lastTrigger
	fired             []W    // the result of the latest Trigger, whose memory the next one reuses
}

// counts says how many watches a watcher or a registry has.
type counts struct {
	total     int // the number of watches, counting each mode separately
	recursive int // the number of recursive watches; while a registry has none, Trigger looks up no ancestors
	weight    int // see [Registry.Weight]
}

func (c *counts) add(change counts) {
	c.total += change.total
	c.recursive += change.recursive
	c.weight += change.weight
}

// account records a change to a watcher's counts. A detached watcher counts for nothing.
func (r *Registry[W]) account(w *watcher[W], change counts) {
	if !w.detached {
		w.add(change)
		r.add(change)
	}
}

// A watchedPath holds the watches on one path, with one entry for each watcher.
type watchedPath[W comparable] struct {
	// path is the string that was passed to Add. The path of an event must not be stored instead, because it may
	// share memory with a large value.
	path     string
	entries  []entry[W]
	position int32 // the index of this path among its siblings in Registry.children

	ends [2]int32 // where the first two sections of entries end: see order.go
	// oneShot includes every one-shot mode that an entry has. It may also include modes that were removed.
	oneShot Mode
}

// An entry is one watcher's modes on one path.
type entry[W comparable] struct {
	*watcher[W]
	modes Mode
}

// A watcher is the state of a W that has at least one watch.
type watcher[W comparable] struct {
	id W
	// Invariant: Registry.paths[p].entries[indexes[p]] is this watcher's entry for the path p.
	indexes map[string]int
	counts
	// detached means that the watcher is no longer in Registry.watchers, and that its entries are to be ignored.
	detached bool
	// lastTrigger is the number of the last Trigger that matched this watcher. It keeps one Trigger from returning
	// the watcher twice.
	lastTrigger uint64
}

// Add sets watches of the given modes on a path. The watcher's other watches on the path are not affected.
func (r *Registry[W]) Add(id W, path string, modes Mode) {
	modes &= Any
	if modes == 0 {
		return
	}
	if r.paths == nil {
		r.paths = map[string]*watchedPath[W]{}
		r.children = map[string][]*watchedPath[W]{}
		r.watchers = map[W]*watcher[W]{}
	}
	w := r.watchers[id]
	if w == nil {
		w = &watcher[W]{id: id, indexes: map[string]int{}}
		r.watchers[id] = w
	}
	p := r.paths[path]
	if p == nil {
		p = r.addPath(path)
	}
	if missing := len(path) + 1 - len(r.recursiveByLength); missing > 0 && modes&Recursive != 0 {
		r.recursiveByLength = append(r.recursiveByLength, make([]int32, missing)...)
	}
	i, ok := w.indexes[path]
	if !ok {
		i = len(p.entries)
		p.entries = append(p.entries, entry[W]{watcher: w})
		w.indexes[p.path] = i
		r.account(w, counts{weight: weightOf(path)})
	}
	r.setModes(p, i, p.entries[i].modes|modes)
}

// setModes sets the modes of p.entries[i]. If modes is 0, it removes the entry.
func (r *Registry[W]) setModes(p *watchedPath[W], i int, modes Mode) {
	e := &p.entries[i]
	change := counts{
		total:     countModes(modes) - countModes(e.modes),
		recursive: countModes(modes&Recursive) - countModes(e.modes&Recursive),
	}
	r.account(e.watcher, change)
	if change.recursive != 0 {
		r.recursiveByLength[len(p.path)] += int32(change.recursive)
	}
	i = p.move(i, sectionOf(e.modes), sectionOf(modes))
	p.entries[i].modes = modes
	p.oneShot |= modes & OneShot
	if modes == 0 {
		r.removeEntry(p, i)
	}
}

// removeEntry removes p.entries[i] by moving the last entry into its place. It also forgets a watcher or a path
// that has no entry left.
func (r *Registry[W]) removeEntry(p *watchedPath[W], i int) {
	w := p.entries[i].watcher
	r.account(w, counts{weight: -weightOf(p.path)})
	last := len(p.entries) - 1
	if i != last {
		p.entries[i] = p.entries[last]
		p.entries[i].indexes[p.path] = i
	}
	p.entries = slices.Delete(p.entries, last, last+1)
	delete(w.indexes, p.path)
	if len(w.indexes) == 0 && !w.detached {
		delete(r.watchers, w.id)
	}
	if len(p.entries) == 0 {
		r.removePath(p)
	}
}

func countModes(m Mode) int { return bits.OnesCount8(uint8(m)) }

// Modes returns the watches that a watcher has on a path.
func (r *Registry[W]) Modes(id W, path string) Mode {
	if w := r.watchers[id]; w != nil {
		if i, ok := w.indexes[path]; ok {
			return r.paths[path].entries[i].modes
		}
	}
	return 0
}

// Remove drops a watcher's watches of the given modes on a path, and reports
// whether it had any.
func (r *Registry[W]) Remove(id W, path string, modes Mode) bool {
	had := r.Modes(id, path)
	if had&modes == 0 {
		return false
	}
	r.setModes(r.paths[path], r.watchers[id].indexes[path], had&^modes)
	return true
}

// Watched reports whether any watcher has a watch on exactly this path.
func (r *Registry[W]) Watched(path string) bool {
	p := r.paths[path]
	return p != nil && slices.ContainsFunc(p.entries, func(e entry[W]) bool { return !e.detached })
}

// Watchers yields every watcher that has a watch, in no particular order. The loop body may remove watches.
func (r *Registry[W]) Watchers() iter.Seq[W] { return maps.Keys(r.watchers) }

// Watches yields a watcher's watches in order of path, one mode at a time. The loop body may remove watches.
func (r *Registry[W]) Watches(id W) iter.Seq2[string, Mode] {
	return func(yield func(string, Mode) bool) {
		w := r.watchers[id]
		if w == nil {
			return
		}
		for _, path := range slices.Sorted(maps.Keys(w.indexes)) {
			for mode := Data; mode <= Recursive; mode <<= 1 {
				if r.Modes(id, path)&mode != 0 && !yield(path, mode) {
					return
				}
			}
		}
	}
}

// Paths yields each path that a watcher watches, with all its modes there, in no particular order. Unlike
// [Registry.Watches], it takes constant time for each path. The registry may change between two paths, so the loop
// body may release the caller's lock. A watch that is added or removed meanwhile may or may not be yielded.
func (r *Registry[W]) Paths(id W) iter.Seq2[string, Mode] {
	return func(yield func(string, Mode) bool) {
		w := r.watchers[id]
		if w == nil {
			return
		}
		for path, i := range w.indexes {
			if w.detached || !yield(path, r.paths[path].entries[i].modes) {
				return
			}
		}
	}
}

// Len returns the number of watches.
func (r *Registry[W]) Len() int { return r.total }

// LenOf returns the number of watches that one watcher has.
func (r *Registry[W]) LenOf(id W) int {
	if w := r.watchers[id]; w != nil {
		return w.total
	}
	return 0
}

// Weight lets a server enforce a quota on watches: it estimates the memory that all watches take. Each path of each
// watcher counts once, and once more for every 256 bytes of the path.
func (r *Registry[W]) Weight() int { return r.weight }

// WeightOf returns one watcher's share of [Registry.Weight]. It is 0 only if the watcher has no watch.
func (r *Registry[W]) WeightOf(id W) int {
	if w := r.watchers[id]; w != nil {
		return w.weight
	}
	return 0
}

func weightOf(path string) int { return 1 + len(path)/256 }

// Trigger returns the watchers to notify of an event, and removes the one-shot watches that the event fires.
// Each watcher appears once, even if several of its watches match. The slice is valid until the next call to
// Trigger.
//
// Trigger calls mayRead to ask whether a watcher may read the node at path. A watcher that may not is left
// out of the result, but its one-shot watches are still removed.
func (r *Registry[W]) Trigger(t EventType, path string, mayRead func(W) bool) []W {
	clear(r.fired)
	r.fired = r.fired[:0]
	r.triggers++
	if p := r.paths[path]; p != nil {
		r.fire(p, t.fires(), mayRead)
	}
	if t != ChildrenChanged {
		for p := range r.recursiveAbove(path) {
			r.fire(p, Recursive, mayRead)
		}
	}
	return r.fired
}

// fire fires the watches on p that have one of the given modes, and adds their watchers to r.fired.
func (r *Registry[W]) fire(p *watchedPath[W], modes Mode, mayRead func(W) bool) {
	candidates := p.candidates(modes)
	p.oneShot &^= modes
	// The loop runs backwards, because removing an entry moves a later entry into its place.
	for i, e := range slices.Backward(candidates) {
		if e.detached {
			r.setModes(p, i, 0) // so that later events do not pay for it
			continue
		}
		if e.modes&modes == 0 {
			continue
		}
		if e.lastTrigger != r.triggers && mayRead(e.id) {
			r.fired = append(r.fired, e.id)
		}
		e.lastTrigger = r.triggers
		if used := e.modes & modes & OneShot; used != 0 {
			r.setModes(p, i, e.modes&^used)
		}
	}
}
