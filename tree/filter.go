package tree

import "slices"

// A Filter chooses the changes that the end of a session must report. It is called once for each parent of the
// session's znodes, with the number of znodes that the session owns there. It must not use the tree.
type Filter func(parent string, owned int) Selection

// A Selection names changes that deleting children of one parent causes. The zero value names none.
type Selection struct {
	// All selects each child's Deleted, and the ChildrenChanged that follows it.
	All bool
	// First selects the first ChildrenChanged.
	First bool
	// Paths selects the Deleted of these children. Paths that the session does not own there are ignored.
	Paths []string
}

// A deletion is an ephemeral znode whose deletion is to be reported.
type deletion struct {
	at, parent id
	// rank is the znode's place in the order in which its group is deleted, counted from 1. It is 0 if the
	// parent's change is not to be reported.
	rank int32
}

// reportDeletions reports the selected changes of deleting a session's znodes one after another. It runs before the
// tree is changed.
func (t *DataTree) reportDeletions(txn *Txn, filter Filter, spill func([]Change)) {
	if txn.Quiet {
		return
	}
	for _, d := range t.selectDeletions(txn.Session, filter) {
		t.spillIfFull(spill)
		t.report(txn, Deleted, d.at, nil)
		if d.rank == 0 {
			continue
		}
		t.report(txn, ChildrenChanged, d.parent, nil)
		stat := &t.changes[len(t.changes)-1].Stat
		stat.Pzxid = txn.Zxid
		stat.Cversion += d.rank
		stat.NumChildren -= d.rank
	}
}

func (t *DataTree) spillIfFull(spill func([]Change)) {
	const spillAt = 1000
	if spill != nil && len(t.changes) >= spillAt {
		spill(t.changes)
		t.changes = recycle(t.changes)
	}
}

// selectDeletions returns the znodes of a session that the filter selects, in the order of their deletion. The nil
// filter selects all of them.
func (t *DataTree) selectDeletions(session int64, filter Filter) (selected []deletion) {
	for at := range t.groupsOf(session) {
		g := t.groups.get(at)
		selection := Selection{All: true}
		if filter != nil {
			selection = filter(t.nodes.get(g.parent).path(), int(g.count))
		}
		for i, member := range t.selectMembers(at, selection) {
			d := deletion{at: member, parent: g.parent}
			if selection.All || (selection.First && i == 0) {
				d.rank = int32(i + 1)
			}
			selected = append(selected, d)
		}
	}
	slices.SortFunc(selected, func(a, b deletion) int { return t.compareAge(a.at, b.at) })
	return selected
}

// selectMembers returns the selected members of a group, oldest first.
func (t *DataTree) selectMembers(at id, selection Selection) (members []id) {
	g := t.groups.get(at)
	if selection.All {
		members = slices.AppendSeq(make([]id, 0, g.count), t.membersOf(g))
	} else {
		members = t.membersAt(at, selection.Paths)
		if selection.First {
			members = append(members, t.oldestMember(g))
		}
	}
	slices.SortFunc(members, t.compareAge)
	return slices.Compact(members)
}

// membersAt returns the members of a group that have one of the given paths.
func (t *DataTree) membersAt(g id, paths []string) (members []id) {
	for _, path := range paths {
		at := t.find(path)
		if at == none {
			continue
		}
		x := t.storedExtra(t.nodes.get(at))
		if x.lifetime == untilSessionEnds && x.groupOrBranch == g {
			members = append(members, at)
		}
	}
	return members
}

// oldestMember returns the member that is deleted first. In an ordered group, it only has to compare the members
// that the earliest transaction created.
func (t *DataTree) oldestMember(g *group) id {
	oldest := g.first
	for at := range t.membersOf(g) {
		if !g.unordered && t.nodes.get(at).czxid > t.nodes.get(oldest).czxid {
			break
		}
		if t.compareAge(at, oldest) < 0 {
			oldest = at
		}
	}
	return oldest
}
