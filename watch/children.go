package watch

import (
	"iter"
	"strings"
)

// The methods in this file say which watches a change to the children of a node can fire. A server that deletes very
// many children at once uses them to build only the events that somebody will receive. Their answers may include
// detached watches that have not been swept yet.

// parentOf returns the parent of a path. The root is its own parent.
func parentOf(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

// addPath starts to track a path that has no watch yet.
func (r *Registry[W]) addPath(path string) *watchedPath[W] {
	parent := parentOf(path)
	siblings := r.children[parent]
	p := &watchedPath[W]{path: path, position: int32(len(siblings))}
	r.children[parent] = append(siblings, p)
	r.paths[path] = p
	return p
}

// removePath forgets a path that has no watch left.
func (r *Registry[W]) removePath(p *watchedPath[W]) {
	delete(r.paths, p.path)
	parent := parentOf(p.path)
	siblings := r.children[parent]
	last := len(siblings) - 1
	if last == 0 {
		delete(r.children, parent)
		return
	}
	siblings[p.position] = siblings[last]
	siblings[p.position].position = p.position
	siblings[last] = nil
	r.children[parent] = siblings[:last]
}

// WatchedChildren returns the number of children of parent that have a watch, and their paths in no particular
// order. The registry must not change during the iteration.
func (r *Registry[W]) WatchedChildren(parent string) (count int, paths iter.Seq[string]) {
	children := r.children[parent]
	return len(children), func(yield func(string) bool) {
		for _, p := range children {
			if !yield(p.path) {
				return
			}
		}
	}
}

// Covers reports whether the creation or deletion of every child of parent fires a watch that then stays in place:
// a persistent watch on parent, or a recursive watch on parent or on one of its ancestors.
func (r *Registry[W]) Covers(parent string) bool {
	if p := r.paths[parent]; p != nil && p.ends[persistentSection] > 0 {
		return true
	}
	for range r.recursiveAbove(parent) {
		return true
	}
	return false
}

// recursiveAbove yields the ancestors of path that have a recursive watch, nearest first.
func (r *Registry[W]) recursiveAbove(path string) iter.Seq[*watchedPath[W]] {
	return func(yield func(*watchedPath[W]) bool) {
		for r.recursive > 0 && len(path) > 1 {
			// Move up to the nearest ancestor that is short enough to have a recursive watch.
			path = parentOf(path[:min(len(path), len(r.recursiveByLength))])
			if len(path) >= len(r.recursiveByLength) || r.recursiveByLength[len(path)] == 0 {
				continue
			}
			if p := r.paths[path]; p != nil && p.ends[recursiveSection] > 0 && !yield(p) {
				return
			}
		}
	}
}
