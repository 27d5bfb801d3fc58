package watch

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// A Registry holds watches. W identifies a watcher, such as a connection. The
// zero value is empty. It is not safe for concurrent use: the lock that makes a
// read and its watch atomic with writes is the caller's.
type Registry[W comparable] struct {
	paths    map[string]*watched[W]
	watchers map[W]*watcher[W]

	total, recursive, weight int
	// longestRecursive spares an event on a long path the lookups that cannot succeed.
	longestRecursive int
	triggers         uint64
	fired            []W
}

type watched[W comparable] struct {
	// path is the one given to Add. An event's may share memory with a large value.
	path      string
	entries   []entry[W]
	recursive int
}

type entry[W comparable] struct {
	*watcher[W]
	modes Mode
}

type watcher[W comparable] struct {
	id W
	// Invariant: paths[p].entries[places[p]] is this watcher's entry for p.
	places map[string]int
	weight int
	// trigger is the last one that named this watcher, so that none does twice.
	trigger uint64
}

// Add sets watches of the given modes. Other modes on the path stay as they are.
func (r *Registry[W]) Add(id W, path string, modes Mode) {
	if modes &= Any; modes == 0 {
		return
	}
	if r.paths == nil {
		r.paths, r.watchers = map[string]*watched[W]{}, map[W]*watcher[W]{}
	}
	w, at := r.watchers[id], r.paths[path]
	if w == nil {
		w = &watcher[W]{id: id, places: map[string]int{}}
		r.watchers[id] = w
	}
	if at == nil {
		at = &watched[W]{path: path}
		r.paths[path] = at
	}
	if modes&Recursive != 0 {
		r.longestRecursive = max(r.longestRecursive, len(path))
	}
	place, ok := w.places[path]
	if !ok {
		place, w.places[at.path] = len(at.entries), len(at.entries)
		r.weight, w.weight = r.weight+weightOf(path), w.weight+weightOf(path)
		at.entries = append(at.entries, entry[W]{watcher: w})
	}
	r.set(at, place, at.entries[place].modes|modes)
}

// set changes an entry's modes. Without any, the last entry takes its place.
func (r *Registry[W]) set(at *watched[W], place int, modes Mode) {
	e := &at.entries[place]
	r.total += count(modes) - count(e.modes)
	recursive := count(modes&Recursive) - count(e.modes&Recursive)
	r.recursive, at.recursive = r.recursive+recursive, at.recursive+recursive
	if e.modes = modes; modes != 0 {
		return
	}
	gone, last := e.watcher, len(at.entries)-1
	r.weight, gone.weight = r.weight-weightOf(at.path), gone.weight-weightOf(at.path)
	if place != last {
		*e = at.entries[last]
		e.places[at.path] = place
	}
	at.entries = slices.Delete(at.entries, last, last+1)
	if delete(gone.places, at.path); len(gone.places) == 0 {
		delete(r.watchers, gone.id)
	}
	if last == 0 {
		delete(r.paths, at.path)
	}
}

func count(m Mode) int { return bits.OnesCount8(uint8(m)) }

// Modes returns the watches that a watcher has on a path.
func (r *Registry[W]) Modes(id W, path string) Mode {
	if w := r.watchers[id]; w != nil {
		if place, ok := w.places[path]; ok {
			return r.paths[path].entries[place].modes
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
	r.set(r.paths[path], r.watchers[id].places[path], had&^modes)
	return true
}

// RemoveAll drops every watch of a watcher.
func (r *Registry[W]) RemoveAll(id W) {
	if w := r.watchers[id]; w != nil {
		places := w.places
		w.places = nil // which spares deleting from it one by one
		for path, place := range places {
			r.set(r.paths[path], place, 0)
		}
	}
}

// Watched reports whether anybody watches a path.
func (r *Registry[W]) Watched(path string) bool { return r.paths[path] != nil }

// Watchers yields everybody who has a watch, in no order. The loop may remove them.
func (r *Registry[W]) Watchers() iter.Seq[W] { return maps.Keys(r.watchers) }

// Watches yields a watcher's watches by path, one mode at a time. The loop may
// remove them.
func (r *Registry[W]) Watches(id W) iter.Seq2[string, Mode] {
	return func(yield func(string, Mode) bool) {
		w := r.watchers[id]
		if w == nil {
			return
		}
		for _, path := range slices.Sorted(maps.Keys(w.places)) {
			for mode := Data; mode <= Recursive; mode <<= 1 {
				if r.Modes(id, path)&mode != 0 && !yield(path, mode) {
					return
				}
			}
		}
	}
}

// Len returns the number of watches.
func (r *Registry[W]) Len() int { return r.total }

// Weight lets a server enforce a quota on watches: it estimates the memory that all watches take. Each path of each
// watcher counts once, and once more for every 256 bytes of the path.
func (r *Registry[W]) Weight() int { return r.weight }

// WeightOf returns one watcher's part of the weight, which is 0 only if it has no watch.
func (r *Registry[W]) WeightOf(id W) int {
	if w := r.watchers[id]; w != nil {
		return w.weight
	}
	return 0
}

func weightOf(path string) int { return 1 + len(path)/256 }

// Trigger returns the watchers to tell of an event, each once however many of its
// watches match. The slice is valid until the next Trigger.
//
// mayRead is asked whether each watcher may read the node at path. One that may
// not is left out, and its one-shot watches are used up all the same.
func (r *Registry[W]) Trigger(t EventType, path string, mayRead func(W) bool) []W {
	clear(r.fired)
	r.fired = r.fired[:0]
	r.triggers++
	if at := r.paths[path]; at != nil {
		r.fire(at, t.fires(), mayRead)
	}
	for r.recursive > 0 && t != ChildrenChanged && len(path) > 1 {
		path = path[:max(strings.LastIndexByte(path[:min(len(path), r.longestRecursive+1)], '/'), 1)]
		if at := r.paths[path]; at != nil && at.recursive > 0 {
			r.fire(at, Recursive, mayRead)
		}
	}
	return r.fired
}

func (r *Registry[W]) fire(at *watched[W], modes Mode, mayRead func(W) bool) {
	// Backwards, since removing an entry moves the last one.
	for place, e := range slices.Backward(at.entries) {
		if e.modes&modes == 0 {
			continue
		}
		if e.trigger != r.triggers && mayRead(e.id) {
			r.fired = append(r.fired, e.id)
		}
		e.trigger = r.triggers
		if used := e.modes & modes & OneShot; used != 0 {
			r.set(at, place, e.modes&^used)
		}
	}
}
