package tree

import (
	"iter"
	"strings"

	"github.com/zooid/zooid/acl"
)

// A Cursor is the result of looking up a path: a znode, or the fact that there is none. It lets a caller find a
// znode while it holds its lock on the tree, and make a long read of that znode after releasing the lock.
//
// A cursor from [DataTree.Lookup] is valid until the tree changes. A cursor from [Cursor.In] is valid for ever, and
// any goroutine may use it.
type Cursor struct {
	store *store
	at    id // none if there is no such znode
}

// Lookup returns a cursor at path. It checks no ACL, because each read through the cursor does.
func (t *DataTree) Lookup(path string) Cursor { return Cursor{&t.store, t.find(path)} }

// In returns a cursor at the same znode in a view. The tree must not have changed between the calls to
// [DataTree.Lookup] and [DataTree.Freeze], which may come in either order.
func (c Cursor) In(v *View) Cursor { return Cursor{&v.store, c.at} }

// readable returns the znode, if it exists and the caller may read it.
func (c Cursor) readable(caller acl.Caller) (*node, error) {
	return c.store.permitted(caller, c.at, acl.Read)
}

// Get is like [DataTree.Get].
func (c Cursor) Get(caller acl.Caller) (Data, Stat, error) {
	n, err := c.readable(caller)
	if err != nil {
		return Data{}, Stat{}, err
	}
	return n.data(), c.store.stat(n), nil
}

// Children is like [DataTree.Children].
func (c Cursor) Children(caller acl.Caller) ([]string, Stat, error) {
	n, err := c.readable(caller)
	if err != nil {
		return nil, Stat{}, err
	}
	stat := c.store.stat(n)
	nameStart := len(strings.TrimSuffix(n.path(), "/")) + len("/")
	names := make([]string, 0, stat.NumChildren)
	for child := range c.store.children(n) {
		names = append(names, child.path()[nameStart:])
	}
	return names, stat, nil
}

// CountDescendants is like [DataTree.CountDescendants].
func (c Cursor) CountDescendants(caller acl.Caller) (int, error) {
	top, err := c.readable(caller)
	if err != nil {
		return 0, err
	}
	if c.at == rootID {
		return c.store.len() - 1, nil
	}
	count := 0
	for n := range c.store.subtree(top) {
		count += int(c.store.storedExtra(n).numChildren)
	}
	return count, nil
}

// Walk is like [DataTree.Walk].
func (c Cursor) Walk(caller acl.Caller) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if c.at == none {
			return
		}
		s := c.store
		for n := range s.subtree(s.nodes.get(c.at)) {
			if s.aclOf(n).Allows(caller, acl.Read) && !yield(Node{n.path(), n.data(), s.stat(n)}) {
				return
			}
		}
	}
}

// ChildrenCost returns the number of znodes that [Cursor.Children] would visit, or limit if there are more. That
// includes deleted znodes that have not been reclaimed: see [DataTree.Reclaim]. ChildrenCost itself visits no more
// than limit znodes, so a caller can cheaply find out whether the read would be long. It checks no ACL.
func (c Cursor) ChildrenCost(limit int) int {
	if c.at == none {
		return 0
	}
	return c.store.childrenCost(c.store.nodes.get(c.at), limit)
}

// WalkCost is like [Cursor.ChildrenCost] for [Cursor.Walk] and [Cursor.CountDescendants]. It does not count the
// znode at the cursor.
func (c Cursor) WalkCost(limit int) (cost int) {
	if c.at == none {
		return 0
	}
	for n := range c.store.subtree(c.store.nodes.get(c.at)) {
		cost += c.store.childrenCost(n, limit-cost)
		if cost == limit {
			break
		}
	}
	return cost
}

func (s *store) childrenCost(parent *node, limit int) (cost int) {
	x := s.storedExtra(parent)
	if s.dead == 0 || x.numChildren == 0 {
		return min(int(x.numChildren), limit)
	}
	for at := x.firstChild; at != none && cost < limit; at = s.nodes.get(at).next {
		cost++
	}
	return cost
}
