package tree

import (
	"cmp"
	"slices"
)

// Ephemerals returns the paths of the znodes that a session owns, sorted.
func (t *DataTree) Ephemerals(session int64) []string {
	paths := make([]string, 0, t.EphemeralCountOf(session))
	for g := range t.groupsOf(session) {
		for at := range t.membersOf(t.groups.get(g)) {
			paths = append(paths, t.nodes.get(at).path())
		}
	}
	slices.Sort(paths)
	return paths
}

// EphemeralCountOf returns the number of znodes that a session owns.
func (t *DataTree) EphemeralCountOf(session int64) int { return int(t.owners[session].count) }

// EphemeralCount returns the number of ephemeral znodes of all sessions.
func (t *DataTree) EphemeralCount() (n int) {
	for _, o := range t.owners {
		n += int(o.count)
	}
	return n
}

// DeleteEphemerals deletes the znodes that txn.Session owns, regardless of their ACLs, and returns how many
// it deleted. It deletes them in order of Czxid, and then of path.
//
// Its cost grows with the number of their parents and the number of changes that it reports, but not with the number
// of znodes. Their memory is freed later: see [DataTree.Reclaim].
func (t *DataTree) DeleteEphemerals(txn *Txn) int { return t.DeleteEphemeralsFiltered(txn, nil, nil) }

// DeleteEphemeralsFunc is like [DataTree.DeleteEphemerals], but bounds the memory used for a session that owns
// very many znodes. It passes the changes to the callback in batches of about a thousand, and [DataTree.Changes]
// returns only the remainder. The callback must not use the tree or keep the slice.
func (t *DataTree) DeleteEphemeralsFunc(txn *Txn, spill func([]Change)) int {
	return t.DeleteEphemeralsFiltered(txn, nil, spill)
}

// DeleteEphemeralsFiltered is like [DataTree.DeleteEphemeralsFunc], but may leave out the changes that the filter
// does not select. Either function may be nil.
func (t *DataTree) DeleteEphemeralsFiltered(txn *Txn, filter Filter, spill func([]Change)) int {
	t.changes = recycle(t.changes)
	o, ok := t.owners[txn.Session]
	switch {
	case !ok: // the session owns no znode
	case o.underQuotas > 0:
		t.deleteInOrder(txn, spill)
	default:
		t.reportDeletions(txn, filter, spill)
		t.refundQuotas(txn.Session)
		for g := range t.groupsOf(txn.Session) {
			t.endGroup(txn, t.groups.edit(g))
		}
		delete(t.owners, txn.Session)
		t.ended = append(t.ended, o.firstGroup)
		t.Reclaim(reclaimAtOnce)
	}
	return int(o.count)
}

// endGroup marks a group as dead, and gives its parent and the tree's sums the values that they would have if each
// member had been deleted.
func (t *DataTree) endGroup(txn *Txn, g *group) {
	g.dead = true
	t.dead += int(g.count)
	t.digest -= g.fingerprints
	t.bytes -= g.pathBytes + g.dataBytes
	t.transients.count -= int64(g.count)
	t.transients.bytes -= g.pathBytes + g.dataBytes

	p := t.nodes.get(g.parent) // only its extra changes
	t.exclude(p)
	parentExtra := t.extras.edit(p.extra)
	parentExtra.pzxid = txn.Zxid
	parentExtra.numChildren -= g.count
	t.endEdit(g.parent, p)
	t.addUsage(parentExtra.groupOrBranch, g.usage().negated())
}

func (g *group) usage() usage { return usage{int64(g.count), g.dataBytes} }

// deleteInOrder deletes a session's znodes one at a time. It is for a session that owns a znode under quotaPath.
// Deleting that znode can change which quota counts the later deletions, so the outcome does not follow from the
// groups' sums.
func (t *DataTree) deleteInOrder(txn *Txn, spill func([]Change)) {
	for _, d := range t.selectDeletions(txn.Session, nil) {
		t.spillIfFull(spill)
		t.deleteLeaf(txn, d.parent, d.at)
	}
}

// compareAge orders znodes by czxid, and then by path.
func (t *DataTree) compareAge(a, b id) int {
	x, y := t.nodes.get(a), t.nodes.get(b)
	if x.czxid != y.czxid {
		return cmp.Compare(x.czxid, y.czxid)
	}
	return cmp.Compare(x.path(), y.path())
}
