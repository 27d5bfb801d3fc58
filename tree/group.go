package tree

import "iter"

// A group is the ephemeral znodes that one session has under one parent. It holds the sums that the end of the
// session needs, so that [DataTree.DeleteEphemerals] does not have to visit the members.
type group struct {
	fingerprints uint64 // the members' share of the digest
	pathBytes    int64
	dataBytes    int64
	count        int32

	// first is the member that joined first. The members form a ring, whose links are in DataTree.members.
	first id
	// parent is the members' parent, and siblings is its extra, where the list of its children starts. Once the
	// group is dead the parent may be deleted, and only siblings stays valid.
	parent, siblings id
	next, prev       id // the session's groups form a doubly linked list

	dead bool // the session has ended: see reclaim.go
	// unordered is set if a member has a lower czxid than the one before it. Only Build, or transactions whose
	// zxids do not increase, can cause that.
	unordered bool
}

// A groupKey identifies a group by its session and its siblings field.
type groupKey struct {
	session  int64
	siblings id
}

// An owner describes the ephemeral znodes of a session that has at least one.
type owner struct {
	firstGroup  id
	count       int32
	underQuotas int32 // the number of the znodes that are under quotaPath
}

// memberLinks holds the neighbours of an ephemeral znode in its group's ring.
type memberLinks struct{ next, prev id }

func (t *DataTree) linksOf(member id) *memberLinks { return &t.members[t.nodes.get(member).extra] }

// nextMember returns the member that follows n in its group. It returns none if n is the last one, or is not
// ephemeral.
func (t *DataTree) nextMember(n *node) id {
	x := t.storedExtra(n)
	if x.lifetime != untilSessionEnds {
		return none
	}
	next := t.members[n.extra].next
	if next == t.groups.get(x.groupOrBranch).first {
		return none
	}
	return next
}

// membersOf yields the members of a group in the order in which they joined.
func (t *DataTree) membersOf(g *group) iter.Seq[id] {
	return func(yield func(id) bool) {
		at := g.first
		for range g.count {
			if !yield(at) {
				return
			}
			at = t.linksOf(at).next
		}
	}
}

// groupsOf yields the ids of a session's groups.
func (t *DataTree) groupsOf(session int64) iter.Seq[id] {
	return func(yield func(id) bool) {
		at := t.owners[session].firstGroup
		for at != none && yield(at) {
			at = t.groups.get(at).next
		}
	}
}

// addEphemeral adds a znode to its session and its group. The argument next is the member that will follow it, or
// none. The group's sums are left to [DataTree.endEdit].
func (t *DataTree) addEphemeral(parent, at, next id) {
	n := t.nodes.get(at)
	x := t.extras.edit(n.extra)
	o := t.owners[x.ownerOrTTL]
	o.tally(n, 1)
	key := groupKey{x.ownerOrTTL, t.nodes.get(parent).extra}
	g := t.groupIDs[key]
	if g == none || t.groups.get(g).dead {
		g = t.groups.add(&group{parent: parent, siblings: key.siblings, next: o.firstGroup})
		if o.firstGroup != none {
			t.groups.edit(o.firstGroup).prev = g
		}
		o.firstGroup = g
		t.groupIDs[key] = g
	}
	t.owners[key.session] = o
	x.groupOrBranch = g
	t.join(t.groups.edit(g), at, next)
}

// removeEphemeral reverses addEphemeral.
func (t *DataTree) removeEphemeral(at id) {
	n := t.nodes.get(at)
	session := t.extras.get(n.extra).ownerOrTTL
	o := t.owners[session]
	o.tally(n, -1)
	o.firstGroup = t.leave(at, o.firstGroup)
	if o.count == 0 {
		delete(t.owners, session)
	} else {
		t.owners[session] = o
	}
}

func (o *owner) tally(n *node, change int32) {
	o.count += change
	if underQuotas(n.path()) {
		o.underQuotas += change
	}
}

// join puts a znode into a group's ring, before the member next. If next == none, the znode goes last.
func (t *DataTree) join(g *group, at, next id) {
	n := t.nodes.get(at)
	if missing := int(n.extra) + 1 - len(t.members); missing > 0 {
		t.members = append(t.members, make([]memberLinks, missing)...)
	}
	links := memberLinks{at, at}
	if g.count > 0 {
		links.next = next
		if next == none {
			links.next = g.first
		}
		links.prev = t.linksOf(links.next).prev
		t.linksOf(links.next).prev = at
		t.linksOf(links.prev).next = at
	}
	t.members[n.extra] = links
	g.count++
	if next == g.first {
		g.first = at
	}
	olderThanPrev := at != g.first && n.czxid < t.nodes.get(links.prev).czxid
	newerThanNext := next != none && n.czxid > t.nodes.get(next).czxid
	g.unordered = g.unordered || olderThanPrev || newerThanNext
}

// leave takes a znode out of its group's ring, and frees the group if that leaves it empty. It is given the start of
// the list of groups that holds this one, and returns the new start.
func (t *DataTree) leave(at, firstGroup id) id {
	x := t.storedExtra(t.nodes.get(at))
	g := t.groups.edit(x.groupOrBranch)
	links := *t.linksOf(at)
	t.linksOf(links.prev).next = links.next
	t.linksOf(links.next).prev = links.prev
	if g.first == at {
		g.first = links.next
	}
	g.count--
	if g.count > 0 {
		return firstGroup
	}

	if g.next != none {
		t.groups.edit(g.next).prev = g.prev
	}
	if g.prev != none {
		t.groups.edit(g.prev).next = g.next
	} else {
		firstGroup = g.next
	}
	// If the group is dead, a new session with the same id may have taken over its key.
	key := groupKey{x.ownerOrTTL, g.siblings}
	if t.groupIDs[key] == x.groupOrBranch {
		delete(t.groupIDs, key)
	}
	t.groups.remove(x.groupOrBranch)
	return firstGroup
}
