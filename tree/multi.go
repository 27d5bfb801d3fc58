package tree

import "slices"

// Multi performs all of ops or none of them. Each operation sees the effects of the earlier ones. If an
// operation fails, the tree is unchanged and the error is a [*MultiError].
func (t *DataTree) Multi(txn *Txn, ops []Op) ([]Result, error) {
	t.beginWrite(txn, len(ops))
	t.journaling = true
	defer t.closeJournal()

	results := make([]Result, len(ops))
	t.journal = slices.Grow(t.journal, len(ops))
	if !txn.Quiet {
		t.changes = slices.Grow(t.changes, 2*len(ops))
	}
	for i := range ops {
		if i%prefetchGroup == 0 && len(ops) >= prefetchGroup {
			t.prefetchOps(ops[i:min(i+prefetchGroup, len(ops))])
		}
		if err := t.apply(txn, &ops[i], &results[i]); err != nil {
			t.rollBack()
			return nil, &MultiError{Index: i, Err: err}
		}
	}
	return results, nil
}

// An undo holds what is needed to reverse one operation. The znode ids in it are still valid when it runs, because
// undos run in reverse order and a table always reuses the id that it freed last.
type undo struct {
	kind       OpKind
	at, parent id
	node       node
	extra      extra
	nextMember id
	quotaValue usage        // the znode's entry in quotaValues, so that restoring its data need not parse it again
	history    childHistory // of the parent
}

// holdsACL reports whether the undo has a reference to node.acl. The reference keeps the shared ACL from being freed,
// so restoring it takes the same time however long it is.
func (u *undo) holdsACL() bool { return u.kind == Delete || u.kind == SetACL }

func (t *DataTree) closeJournal() {
	for i := range t.journal {
		if u := &t.journal[i]; u.holdsACL() {
			t.releaseACL(u.node.acl)
		}
	}
	t.journal = recycle(t.journal)
	t.journaling = false
}

// recordUndo adds the current state of a znode to the journal, if a Multi is in progress. history is the
// parent's child history before the operation. Call it before changing or deleting a znode, and after
// creating one.
func (t *DataTree) recordUndo(kind OpKind, at, parent id, history childHistory) {
	if !t.journaling {
		return
	}
	n := t.nodes.get(at)
	t.journal = append(t.journal, undo{kind, at, parent, *n, t.extraOf(n), t.nextMember(n), t.quotaValues[at], history})
	if t.journal[len(t.journal)-1].holdsACL() {
		t.retainShared(n.acl)
	}
}

// rollBack reverses the operations in the journal, and discards their changes.
func (t *DataTree) rollBack() {
	for _, u := range slices.Backward(t.journal) {
		switch u.kind {
		case Create:
			t.remove(u.parent, u.at, u.history)
			continue
		case Delete:
			t.retainShared(u.node.acl)
			t.insert(u.parent, place{u.node.next, u.nextMember}, &u.node, u.extra, u.history)
		case SetACL:
			n := t.beginEdit(u.at)
			t.replaceACL(n, t.retainShared(u.node.acl), u.extra.aversion)
			t.endEdit(u.at, n)
		default: // SetData
			n := t.beginEdit(u.at)
			t.resize(n, u.node.data().Len())
			// Later steps and their undos may have changed the id of the znode's extra.
			u.node.extra = n.extra
			*n = u.node
			t.endEdit(u.at, n)
		}
		if isQuotaPart(u.node.path()) {
			t.quotaValues[u.at] = u.quotaValue
		}
	}
	t.changes = recycle(t.changes)
}
