package tree

import "slices"

// An id identifies a slot in a table, counting from 1. The same znode can have different ids on replicas that
// were restored at different times. No result may therefore depend on ids or on their order.
type id uint32

// none is the id that refers to no slot, like a nil pointer.
const none id = 0

// pageLen is the number of slots in a page. That many nodes take 4,824 bytes, which almost fills the
// allocator's size class of 4,864 bytes.
const pageLen = 67

// A table stores values in copy-on-write pages. Millions of znodes are then relatively few objects for
// the garbage collector, and freezing the table costs one step per page.
//
// A write may move a page. A pointer returned by [table.get] is therefore invalid after a call to any other
// method. A pointer returned by [table.edit] is invalid after [table.add] or [table.freeze].
type table[T any] struct {
	pages []page[T]
	live  int // the number of slots in use
	// free is a stack of unused ids. Because it is a stack, undoing a series of adds and removes in reverse
	// order gives every value its old id.
	free []id
}

type page[T any] struct {
	slots []T
	// frozen is true if a view may be reading slots. The page must then be copied before it is changed.
	frozen bool
}

// get returns a value for reading only.
func (t *table[T]) get(at id) *T { return &t.pages[(at-1)/pageLen].slots[(at-1)%pageLen] }

// edit returns a value for modification.
func (t *table[T]) edit(at id) *T {
	if p := &t.pages[(at-1)/pageLen]; p.frozen {
		p.unshare()
	}
	return t.get(at)
}

// unshare replaces a frozen page with a private copy.
func (p *page[T]) unshare() {
	*p = page[T]{slots: append(make([]T, 0, cap(p.slots)), p.slots...)}
}

func (t *table[T]) add(value *T) id {
	var at id
	if last := len(t.free) - 1; last >= 0 {
		at = t.free[last]
		t.free = t.free[:last]
	} else {
		at = t.extend()
	}
	t.live++
	*t.edit(at) = *value
	return at
}

// extend adds a slot to a table that has no free slot. The first page starts small and doubles in size, so
// that a small tree uses little memory.
func (t *table[T]) extend() id {
	switch {
	case t.live == 0:
		t.pages = []page[T]{{slots: make([]T, 0, 4)}}
	case t.live%pageLen == 0:
		t.pages = append(t.pages, page[T]{slots: make([]T, 0, pageLen)})
	}
	p := &t.pages[len(t.pages)-1]
	if len(p.slots) == cap(p.slots) {
		*p = page[T]{slots: append(make([]T, 0, 2*len(p.slots)), p.slots...)}
	}
	p.slots = p.slots[:len(p.slots)+1]
	return id(t.live + 1)
}

func (t *table[T]) remove(at id) {
	var zero T
	*t.edit(at) = zero
	t.free = append(t.free, at)
	t.live--
}

// freeze returns a read-only copy of the table, which later writes do not affect.
func (t *table[T]) freeze() table[T] {
	for i := range t.pages {
		t.pages[i].frozen = true
	}
	return table[T]{pages: slices.Clone(t.pages), live: t.live}
}
