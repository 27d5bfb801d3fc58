package tree

import "strings"

// A branch summarises the descendants of a znode. A znode gets one with its first child, and keeps it until it is
// deleted. Branches let the tree measure a subtree, and find the quota that covers a path, without visiting znodes.
type branch struct {
	bytes int64 // the total length of the descendants' data
	count int32 // the number of descendants
	up    id    // the branch of the znode's parent, or none for the root
	// limits and totals are the children that make up a quota. They are none except under quotaPath.
	limits, totals id
}

// usage is a number of znodes and the total size of their data, or a change in those two numbers.
type usage struct{ count, bytes int64 }

func (u usage) plus(v usage) usage { return usage{u.count + v.count, u.bytes + v.bytes} }

func (u usage) negated() usage { return usage{-u.count, -u.bytes} }

// usage returns the usage of n alone.
func (n *node) usage() usage { return usage{1, int64(max(n.dataLen, 0))} }

// branchOf returns the id of the branch of n, or none.
func (s *store) branchOf(n *node) id {
	x := s.storedExtra(n)
	if x.lifetime == untilSessionEnds {
		return none
	}
	return x.groupOrBranch
}

// ensureBranch returns the id of the branch of a znode that has a child, and first adds the branch if needed.
func (t *DataTree) ensureBranch(at id) id {
	n := t.nodes.get(at)
	if b := t.branchOf(n); b != none {
		return b
	}
	b := t.branches.add(&branch{up: t.branchAbove(n.path())})
	t.extras.edit(n.extra).groupOrBranch = b
	return b
}

// branchAbove returns the branch of the parent of the znode at path, or none for the root.
func (t *DataTree) branchAbove(path string) id {
	if path == "/" {
		return none
	}
	return t.branchOf(t.nodes.get(t.find(parentOf(path))))
}

// addUsage adds a change to a branch and to all the branches above it.
func (t *DataTree) addUsage(at id, change usage) {
	for at != none {
		b := t.branches.edit(at)
		b.count += int32(change.count)
		b.bytes += change.bytes
		at = b.up
	}
}

// subtreeUsage returns the usage of n and its descendants.
func (t *DataTree) subtreeUsage(n *node) usage {
	at := t.branchOf(n)
	if at == none {
		return n.usage()
	}
	b := t.branches.get(at)
	return n.usage().plus(usage{int64(b.count), b.bytes})
}

// setQuotaChild records that the child at path now has the given id, if that child is a part of a quota. The id is
// none for a child that is being deleted.
func (b *branch) setQuotaChild(path string, at id) {
	switch {
	case !underQuotas(path):
	case strings.HasSuffix(path, limitsName):
		b.limits = at
	case strings.HasSuffix(path, totalsName):
		b.totals = at
	}
}
