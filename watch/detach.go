package watch

// RemoveAll drops every watch of a watcher. Its time grows with their number, unlike that of [Registry.Detach].
func (r *Registry[W]) RemoveAll(id W) {
	if w := r.detach(id); w != nil {
		r.removeEntries(w, len(w.indexes))
	}
}

// Detach is like [Registry.RemoveAll], but takes constant time. The watches no longer fire or count, and the watcher
// may set new ones. Their memory stays in use until [Registry.Sweep] frees it. Until then, [Registry.Covers] and
// [Registry.WatchedChildren] may also still report them.
func (r *Registry[W]) Detach(id W) {
	if w := r.detach(id); w != nil {
		r.unswept = append(r.unswept, w)
	}
}

// Sweep frees the memory of up to limit watched paths of detached watchers, and reports whether more may be left.
func (r *Registry[W]) Sweep(limit int) (more bool) {
	for limit > 0 && len(r.unswept) > 0 {
		w := r.unswept[0]
		limit -= max(r.removeEntries(w, limit), 1)
		if len(w.indexes) == 0 {
			r.unswept[0] = nil
			r.unswept = r.unswept[1:]
		}
	}
	return len(r.unswept) > 0
}

// detach takes a watcher out of the registry's counts, and returns it. It returns nil if the watcher has no watch.
func (r *Registry[W]) detach(id W) *watcher[W] {
	w := r.watchers[id]
	if w == nil {
		return nil
	}
	delete(r.watchers, id)
	r.account(w, counts{total: -w.total, recursive: -w.recursive, weight: -w.weight})
	var nobody W
	w.id = nobody // so that the entries do not keep the id's memory alive
	w.detached = true
	return w
}

// removeEntries removes up to limit entries of a watcher, and returns their number.
func (r *Registry[W]) removeEntries(w *watcher[W], limit int) (removed int) {
	for path, i := range w.indexes {
		if removed == limit {
			break
		}
		r.setModes(r.paths[path], i, 0)
		removed++
	}
	return removed
}
