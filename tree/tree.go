// Package tree holds znodes and applies ZooKeeper's operations to them.
//
// A [DataTree] is deterministic. Trees that apply the same transactions produce the same results, changes,
// [DataTree.Digest] and snapshot bytes, even if some of them were restored from a snapshot in between. Checks run
// in the same order as in ZooKeeper 3.9, a refused write changes nothing, and no operation can panic.
//
// The tree has no goroutine, lock or clock. It knows nothing of watchers, and knows sessions only by their ids.
// It does not limit sizes, so the caller should do that before it replicates a write.
//
// The tree copies everything that it keeps. The paths and [Data] that it returns share a znode's storage. Clone a
// path that you keep for a long time, or it will also keep that znode's data in memory.
//
// [DataTree.GetInto], [DataTree.Prefetch], [DataTree.DeleteEphemeralsFunc] and [Txn.Quiet] are optional tuning. They
// save time or memory in a busy server, and an application works correctly without them.
package tree

import (
	"cmp"

	"github.com/zooid/zooid/acl"
)

// A DataTree is a hierarchy of znodes. Get one from [New], [Load] or [Build].
//
// Apply, Multi, DeleteEphemerals and DeleteEphemeralsFunc need exclusive access. The other methods may run
// concurrently with each other, except that two calls of Freeze may not.
type DataTree struct {
	store

	// These fields are derived from the store, so a snapshot does not include them.
	index      pathIndex
	aclIDs     map[string]id             // the shared ACLs, by their encoding
	ephemerals map[int64]map[id]struct{} // the ephemeral znodes, by session
	reapQueue  reapQueue
	quotaRoot  id    // the znode at quotaPath
	bytes      int64 // the total length of all paths and data

	changes    []Change // the effects of the latest write
	journal    []undo   // how to roll back the Multi in progress
	journaling bool     // a Multi is in progress
	aclScratch []byte   // a reusable buffer for retainACL
}

// A store is the state that a snapshot contains and that a [View] freezes.
//
// The layout keeps millions of znodes cheap for the garbage collector. A znode is a fixed-size [node] in a
// paged [table], and refers to other values by [id] instead of by pointer. Its only allocation of its own
// holds its path and data. Fields that most znodes do not need are in an optional [extra], and znodes with
// equal ACLs share one [sharedACL].
type store struct {
	nodes  table[node]
	extras table[extra]
	acls   table[sharedACL]
	digest uint64
}

// rootID is the id of the root, which is the first znode added to every tree.
const rootID id = 1

// ConfigPath is the path of the znode that lists an ensemble's members.
const ConfigPath = "/zookeeper/config"

// builtinPaths are the znodes that every tree has and that cannot be deleted. Parents come before children.
var builtinPaths = [...]string{"/", "/zookeeper", ConfigPath, quotaPath}

// New returns the tree of a fresh ZooKeeper server: "/", "/zookeeper",
// "/zookeeper/config" and "/zookeeper/quota".
func New() *DataTree {
	t := newEmpty()
	for _, path := range builtinPaths {
		var n node
		var x extra
		list := acl.Open()
		if path == ConfigPath {
			list = acl.ReadOnly()
			x.aversion = -1
		}
		n.setContent(path, []byte{})
		n.acl = t.retainACL(list)
		t.insert(t.find(parentOf(path)), none, &n, x, childHistory{})
	}
	return t
}

func newEmpty() *DataTree {
	return &DataTree{
		index:      newPathIndex(),
		aclIDs:     map[string]id{},
		ephemerals: map[int64]map[id]struct{}{},
	}
}

// Len returns the number of znodes, the four built-in ones included.
func (t *DataTree) Len() int { return t.nodes.live }

// Bytes returns the total length of the znodes' paths and data.
func (t *DataTree) Bytes() int64 { return t.bytes }

// find returns the id of the znode at path, or none. It neither validates nor normalises the path, except
// that "" means the root.
func (t *DataTree) find(path string) id {
	if path == "" {
		path = "/"
	}
	return t.index.find(path, &t.nodes)
}

// access returns the znode at path, if c has at least one of the wanted permissions on it.
func (t *DataTree) access(c acl.Caller, path string, want acl.Perms) (id, *node, error) {
	at := t.find(path)
	n, err := t.permitted(c, at, want)
	return at, n, err
}

// permitted is like [DataTree.access] for a path that has already been looked up.
func (s *store) permitted(c acl.Caller, at id, want acl.Perms) (*node, error) {
	if at == none {
		return nil, ErrNoNode
	}
	n := s.nodes.get(at)
	if !s.aclOf(n).Allows(c, want) {
		return nil, ErrNoAuth
	}
	return n, nil
}

// validateAndAccess gives the same result as [ValidatePath] followed by [DataTree.access]. It validates only if
// the lookup fails or the path is empty, because the path of an existing znode is known to be valid.
func (t *DataTree) validateAndAccess(c acl.Caller, path string, want acl.Perms) (id, *node, error) {
	at, n, err := t.access(c, path, want)
	if err != nil || path == "" {
		return none, nil, cmp.Or(ValidatePath(path), err)
	}
	return at, n, nil
}
