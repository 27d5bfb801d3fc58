package tree

// Every write and every undo changes the tree through the methods insert and remove, or through a pair of
// beginEdit and endEdit. These methods make no checks. They keep the digest, the byte count and the indexes
// consistent with the znodes.

// insert adds a childless znode under parent, and returns its id. The argument next is the sibling that will
// follow the znode. If next == none, the znode goes last. The caller must already have called retainACL for the
// znode's ACL. insert also replaces the parent's child history.
func (t *DataTree) insert(parent, next id, from *node, x extra, history childHistory) id {
	at := t.add(from, x)
	t.addToIndexes(at)
	if parent != none {
		p := t.beginEdit(parent)
		parentExtra := t.editExtra(p)
		parentExtra.childHistory = history
		t.link(parentExtra, at, next)
		t.endEdit(parent, p)
	}
	return at
}

// add stores a znode and returns its id. It does not link the znode to a parent or add it to any index.
func (s *store) add(from *node, x extra) id {
	at := s.nodes.add(from)
	n := s.nodes.edit(at)
	n.extra = none
	if x != n.impliedExtra() {
		n.extra = s.extras.add(&x)
	}
	return at
}

// addToIndexes adds a stored znode to the indexes, the digest and the byte count.
func (t *DataTree) addToIndexes(at id) {
	n := t.nodes.get(at)
	t.index.add(n.path(), at)
	if n.path() == quotaPath {
		t.quotaRoot = at
	}
	if x := t.storedExtra(n); x.lifetime == untilSessionEnds {
		t.addEphemeral(x.ownerOrTTL, at)
	}
	t.endEdit(at, n)
}

// remove deletes a childless znode, and replaces the parent's child history.
func (t *DataTree) remove(parent, at id, history childHistory) {
	p := t.beginEdit(parent)
	parentExtra := t.editExtra(p)
	parentExtra.childHistory = history
	t.unlink(parentExtra, at)
	t.endEdit(parent, p)

	n := t.beginEdit(at)
	t.index.remove(n.path(), at)
	if x := t.extraOf(n); x.lifetime == untilSessionEnds {
		t.removeEphemeral(x.ownerOrTTL, at)
	}
	t.reapQueue.cancel(at)
	t.releaseACL(n.acl)
	if n.extra != none {
		t.extras.remove(n.extra)
	}
	t.nodes.remove(at)
}

// beginEdit returns a znode that the caller may change until it calls endEdit. It subtracts the znode from
// the digest and the byte count.
func (t *DataTree) beginEdit(at id) *node {
	n := t.nodes.edit(at)
	t.digest -= t.fingerprint(n)
	t.bytes -= int64(len(n.content()))
	return n
}

// endEdit adds the znode to the digest and the byte count, and updates its entry in the reap queue.
func (t *DataTree) endEdit(at id, n *node) {
	t.digest += t.fingerprint(n)
	t.bytes += int64(len(n.content()))
	if lifetime := t.lifetimeOf(n); lifetime == untilEmptied || lifetime == untilTTLExpires {
		t.reapQueue.schedule(at, t.keepUntil(n))
	}
}

// link adds a znode to a parent's list of children. The argument next is the sibling that will follow the znode.
// If next == none, the znode goes last.
func (t *DataTree) link(parentExtra *extra, at, next id) {
	parentExtra.numChildren++
	n := t.nodes.edit(at)
	n.next = next
	n.prev = at
	if parentExtra.firstChild != none {
		successor := t.nodes.edit(parentExtra.nextCyclic(next))
		n.prev = successor.prev
		successor.prev = at
	}
	if next == parentExtra.firstChild {
		parentExtra.firstChild = at
	} else {
		t.nodes.edit(n.prev).next = at
	}
}

// unlink removes a znode from a parent's list of children.
func (t *DataTree) unlink(parentExtra *extra, at id) {
	parentExtra.numChildren--
	n := t.nodes.edit(at)
	t.nodes.edit(parentExtra.nextCyclic(n.next)).prev = n.prev
	if at == parentExtra.firstChild {
		parentExtra.firstChild = n.next
	} else {
		t.nodes.edit(n.prev).next = n.next
	}
}

// nextCyclic returns its argument, except that it returns the first child if the argument is none. The first
// child's prev field points to the last child. So, given any child's next field, nextCyclic returns the sibling
// whose prev field points to that child.
func (x *extra) nextCyclic(next id) id {
	if next == none {
		return x.firstChild
	}
	return next
}
