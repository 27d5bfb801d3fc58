package tree

import "hash/maphash"

// A pathIndex finds znodes by path. It is a hash table with linear probing. Unlike a map with string keys, it
// contains no pointers for the garbage collector to scan.
type pathIndex struct {
	// seed is random, so that a client cannot choose paths that collide.
	seed maphash.Seed
	// Invariant: the length is a power of two, and at least a fifth of the
	// entries are vacant, so every probe ends.
	entries []indexEntry
	used    int
}

// An indexEntry stores the path's hash, so that moving the entry does not require loading the znode.
type indexEntry struct {
	hash uint32
	node id // none if vacant
}

func newPathIndex() pathIndex {
	return pathIndex{seed: maphash.MakeSeed(), entries: make([]indexEntry, 16)}
}

func (x *pathIndex) hash(path string) uint32 { return uint32(maphash.String(x.seed, path)) }

// wrap reduces i modulo the size of the table.
func (x *pathIndex) wrap(i uint32) uint32 { return i & uint32(len(x.entries)-1) }

// find returns the znode at path that is not dead, or none.
func (x *pathIndex) find(path string, s *store) id {
	hash := x.hash(path)
	for i := x.wrap(hash); ; i = x.wrap(i + 1) {
		e := x.entries[i]
		if e.node == none {
			return none
		}
		if e.hash != hash {
			continue
		}
		n := s.nodes.get(e.node)
		if n.path() == path && !s.isDead(n) {
			return e.node
		}
	}
}

// findByHash returns the first znode whose path has the given hash, or none. It does not load the znode to
// compare paths, so the result may be a collision.
func (x *pathIndex) findByHash(hash uint32) id {
	for i := x.wrap(hash); ; i = x.wrap(i + 1) {
		if e := x.entries[i]; e.node == none || e.hash == hash {
			return e.node
		}
	}
}

// add inserts a path. Any other znode with that path must be dead.
func (x *pathIndex) add(path string, at id) {
	x.used++
	x.reserve(x.used)
	x.place(indexEntry{x.hash(path), at})
}

// reserve grows the table, if needed, to hold count paths.
func (x *pathIndex) reserve(count int) {
	old := x.entries
	size := len(old)
	for count > size/5*4 {
		size *= 2
	}
	if size == len(old) {
		return
	}
	x.entries = make([]indexEntry, size)
	for _, e := range old {
		if e.node != none {
			x.place(e)
		}
	}
}

func (x *pathIndex) place(e indexEntry) {
	i := x.wrap(e.hash)
	for x.entries[i].node != none {
		i = x.wrap(i + 1)
	}
	x.entries[i] = e
}

// remove deletes a path, which must be in the index. It uses backward-shift deletion instead of a tombstone:
// each later entry whose probe sequence passes through the hole moves back into the hole.
func (x *pathIndex) remove(path string, at id) {
	x.used--
	hole := x.wrap(x.hash(path))
	for x.entries[hole].node != at {
		hole = x.wrap(hole + 1)
	}
	for i := x.wrap(hole + 1); x.entries[i].node != none; i = x.wrap(i + 1) {
		e := x.entries[i]
		probeLength := x.wrap(i - e.hash)
		if probeLength >= x.wrap(i-hole) {
			x.entries[hole] = e
			hole = i
		}
	}
	x.entries[hole] = indexEntry{}
}
