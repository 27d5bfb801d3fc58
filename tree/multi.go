package tree

import (
	"slices"

	"github.com/zooid/zooid/acl"
)

// Multi performs all of ops or none of them. Each operation sees the effects of the earlier ones. If an
// operation fails, the tree is unchanged and the error is a [*MultiError].
func (t *DataTree) Multi(txn *Txn, ops []Op) ([]Result, error) {
	t.changes = recycle(t.changes)
	t.journaling = true
	defer func() {
		t.journal = recycle(t.journal)
		t.journaling = false
	}()

	results := make([]Result, len(ops))
	t.journal = slices.Grow(t.journal, len(ops))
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
	acl        acl.List     // the list itself, because the shared copy may be freed before the undo runs
	history    childHistory // of the parent
}

// recordUndo adds the current state of a znode to the journal, if a Multi is in progress. history is the
// parent's child history before the operation. Call it before changing or deleting a znode, and after
// creating one.
func (t *DataTree) recordUndo(kind OpKind, at, parent id, history childHistory) {
	if t.journaling {
		n := t.nodes.get(at)
		t.journal = append(t.journal, undo{kind, at, parent, *n, t.extraOf(n), t.aclOf(n), history})
	}
}

// rollBack reverses the operations in the journal, and discards their changes.
func (t *DataTree) rollBack() {
	for _, u := range slices.Backward(t.journal) {
		switch u.kind {
		case Create:
			t.remove(u.parent, u.at, u.history)
		case Delete:
			u.node.acl = t.retainACL(u.acl)
			t.insert(u.parent, u.node.next, &u.node, u.extra, u.history)
		case SetACL:
			n := t.beginEdit(u.at)
			t.replaceACL(n, u.acl, u.extra.aversion)
			t.endEdit(u.at, n)
		default: // SetData
			n := t.beginEdit(u.at)
			// Later steps and their undos may have changed the ids of the znode's ACL and extra.
			u.node.acl, u.node.extra = n.acl, n.extra
			*n = u.node
			t.endEdit(u.at, n)
		}
	}
	t.changes = recycle(t.changes)
}
