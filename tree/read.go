package tree

import (
	"iter"
	"slices"

	"github.com/zooid/zooid/acl"
)

// Get returns the data and the Stat of a znode. It requires [acl.Read].
//
// As in ZooKeeper, reads do not validate the path. An invalid path gives [ErrNoNode], and "" means the root.
func (t *DataTree) Get(c acl.Caller, path string) (data Data, stat Stat, err error) {
	data, err = t.GetInto(c, path, &stat)
	return data, stat, err
}

// GetInto is like [DataTree.Get], but stores the Stat in *stat. It is faster, because the Stat is not copied.
func (t *DataTree) GetInto(c acl.Caller, path string, stat *Stat) (Data, error) {
	n, err := t.access(c, path, acl.Read)
	if err != nil {
		return Data{}, err
	}
	t.fillStat(n, stat)
	return n.data(), nil
}

// Exists returns the Stat of a znode, or [ErrNoNode]. It requires [acl.Read]. Unlike the other reads, it
// returns [ErrBadPath] for a path that contains a NUL.
func (t *DataTree) Exists(c acl.Caller, path string) (Stat, error) {
	if err := refuseNUL(path); err != nil {
		return Stat{}, err
	}
	_, stat, err := t.Get(c, path)
	return stat, err
}

// Children returns the names of a znode's children, oldest first. It requires [acl.Read].
func (t *DataTree) Children(c acl.Caller, path string) ([]string, Stat, error) {
	return t.Lookup(path).Children(c)
}

// ACL returns a copy of a znode's ACL. It requires [acl.Read] or [acl.Admin]. A caller without Admin gets the
// list as [acl.List.Masked] returns it.
func (t *DataTree) ACL(c acl.Caller, path string) (acl.List, Stat, error) {
	n, err := t.access(c, path, acl.Read|acl.Admin)
	if err != nil {
		return nil, Stat{}, err
	}
	list := t.aclOf(n)
	if !list.Allows(c, acl.Admin) {
		return list.Masked(), t.stat(n), nil
	}
	return slices.Clone(list), t.stat(n), nil
}

// CountDescendants returns the number of znodes at all depths below path. It requires [acl.Read] only on the
// znode at path. It visits every descendant, unless path is the root.
func (t *DataTree) CountDescendants(c acl.Caller, path string) (int, error) {
	return t.Lookup(path).CountDescendants(c)
}

// Walk yields the znode at path, if it exists, and its descendants. The order is depth first, with parents
// before children and older siblings first. Like a recursive watch, Walk skips a znode that c may not read,
// but still visits its descendants. The tree must not change during the iteration.
func (t *DataTree) Walk(c acl.Caller, path string) iter.Seq[Node] {
	return func(yield func(Node) bool) { t.Lookup(path).Walk(c)(yield) }
}
