package tree

import (
	"runtime"
	"slices"
)

// prefetchGroup is roughly the number of cache misses that a processor can have outstanding at once.
const prefetchGroup = 16

// Prefetch is a hint that the znodes at these paths are about to be used. It only reads the tree, and changes
// no result.
//
// Looking up a path costs three cache misses, each of which depends on the previous one: the index entry, the
// znode, and the znode's path. Prefetch does each step for a group of paths before it starts the next step,
// so the misses of different paths overlap.
func (t *DataTree) Prefetch(paths []string) {
	for group := range slices.Chunk(paths, prefetchGroup) {
		var hashes [prefetchGroup]uint32
		var ids [prefetchGroup]id
		var contents [prefetchGroup]string
		var touched byte // keeps the loads from being optimised away
		for i, path := range group {
			hashes[i] = t.index.hash(path)
		}
		for i := range group {
			touched += byte(t.index.entries[t.index.wrap(hashes[i])].node)
		}
		for i := range group {
			ids[i] = t.index.findByHash(hashes[i])
		}
		for i, at := range ids[:len(group)] {
			if at != none {
				n := t.nodes.get(at)
				contents[i] = n.path()
				touched += byte(n.prev) // the last field, which may be in another cache line
			}
		}
		for _, content := range contents[:len(group)] {
			if content != "" {
				touched += content[0]
			}
		}
		runtime.KeepAlive(touched)
	}
}

func (t *DataTree) prefetchOps(group []Op) {
	var paths [prefetchGroup]string
	for i := range group {
		paths[i] = group[i].Path
	}
	t.Prefetch(paths[:len(group)])
}
