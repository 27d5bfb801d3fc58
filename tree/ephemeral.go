package tree

import "slices"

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

// DeleteEphemerals deletes the znodes that txn.Session owns, in order of path
// and whatever their ACLs, and returns how many there were.
func (t *DataTree) DeleteEphemerals(txn *Txn) int {
	paths := t.Ephemerals(txn.Session)
	t.changes = slices.Grow(recycle(t.changes), 2*len(paths))
	for _, path := range paths {
		t.deleteLeaf(txn, t.find(parentOf(path)), t.find(path))
	}
	return len(paths)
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
