package tree

import (
	"cmp"
	"maps"
	"slices"
)

// Ephemerals returns the paths of the znodes that a session owns, sorted.
func (t *DataTree) Ephemerals(session int64) []string {
	owned := t.ephemerals[session]
	paths := make([]string, 0, len(owned))
	for at := range owned {
		paths = append(paths, t.nodes.get(at).path())
	}
	slices.Sort(paths)
	return paths
}

// EphemeralCountOf returns the number of znodes that a session owns.
func (t *DataTree) EphemeralCountOf(session int64) int { return len(t.ephemerals[session]) }

// EphemeralCount returns the number of ephemeral znodes of all sessions.
func (t *DataTree) EphemeralCount() (n int) {
	for _, owned := range t.ephemerals {
		n += len(owned)
	}
	return n
}

// DeleteEphemerals deletes the znodes that txn.Session owns, regardless of their ACLs, and returns how many
// it deleted. It deletes them in order of Czxid, and then of path.
func (t *DataTree) DeleteEphemerals(txn *Txn) int { return t.DeleteEphemeralsFunc(txn, nil) }

// DeleteEphemeralsFunc is like [DataTree.DeleteEphemerals], but bounds the memory used for a session that owns
// very many znodes. It passes the changes to the callback in batches of about a thousand, and [DataTree.Changes]
// returns only the remainder. The callback must not use the tree or keep the slice.
func (t *DataTree) DeleteEphemeralsFunc(txn *Txn, spill func([]Change)) int {
	const spillAt = 1000
	owned := t.ephemeralsByAge(txn.Session)
	delete(t.ephemerals, txn.Session)
	t.changes = recycle(t.changes)
	for group := range slices.Chunk(owned, prefetchGroup) {
		if spill != nil && len(t.changes) >= spillAt {
			spill(t.changes)
			t.changes = recycle(t.changes)
		}
		var paths [prefetchGroup]string
		for i, at := range group {
			paths[i] = t.nodes.get(at).path()
		}
		t.Prefetch(paths[:len(group)])
		for i, at := range group {
			t.deleteLeaf(txn, t.find(parentOf(paths[i])), at)
		}
	}
	return len(owned)
}

// ephemeralsByAge returns a session's znodes in order of czxid, and then of path. It first sorts by id, which
// is cheap and mostly gives the order of creation and of memory. The second sort has to load the znodes, and
// is much faster on nearly sorted input.
func (t *DataTree) ephemeralsByAge(session int64) []id {
	owned := slices.Sorted(maps.Keys(t.ephemerals[session]))
	slices.SortFunc(owned, func(a, b id) int {
		x, y := t.nodes.get(a), t.nodes.get(b)
		if x.czxid != y.czxid {
			return cmp.Compare(x.czxid, y.czxid)
		}
		return cmp.Compare(x.path(), y.path())
	})
	return owned
}

func (t *DataTree) addEphemeral(session int64, at id) {
	owned := t.ephemerals[session]
	if owned == nil {
		owned = map[id]struct{}{}
		t.ephemerals[session] = owned
	}
	owned[at] = struct{}{}
}

func (t *DataTree) removeEphemeral(session int64, at id) {
	owned := t.ephemerals[session]
	delete(owned, at)
	if len(owned) == 0 {
		delete(t.ephemerals, session)
	}
}
