// Package tree holds znodes and applies ZooKeeper's operations to them.
//
// A [DataTree] is deterministic: trees given the same transactions give the
// same results, changes, [DataTree.Digest] and snapshot bytes, whether or not
// they were restored from a snapshot on the way. Checks run in the order of
// ZooKeeper 3.9, a refused write changes nothing, and no operation can panic.
//
// The tree has no goroutine, lock or clock. It knows no watchers and no
// sessions beyond their ids, and it limits no sizes: do that before a write is
// replicated. It copies whatever it keeps. The paths and [Data] that it hands
// out share a znode's storage, so clone a path that will be kept for long, or
// it keeps that znode's data in memory too.
//
// [DataTree.GetInto], [DataTree.Prefetch], [DataTree.DeleteEphemeralsFunc] and [Txn.Quiet] are optional tuning. They
// save time or memory in a busy server, and an application works correctly without them.
package tree

import (
	"cmp"

	"github.com/zooid/zooid/acl"
)

// A DataTree is a hierarchy of znodes. Get one from [New] or [Load].
//
// Apply, Multi, DeleteEphemerals, DeleteEphemeralsFunc and Freeze need exclusive access.
// The other methods only read, and may run concurrently with each other.
type DataTree struct {
	store

	// These are derived from the store, and so are no part of a snapshot.
	index      pathIndex
	aclIDs     map[string]id // by encoded list
	ephemerals map[int64]map[id]struct{}
	reapQueue  reapQueue
	quotaRoot  id
	bytes      int64

	changes    []Change
	journal    []undo
	journaling bool
	aclScratch []byte
}

// store is the state proper: what a frozen view holds.
type store struct {
	nodes  table[node]
	extras table[extra]
	acls   table[sharedACL]
	digest uint64
}

// rootID holds because the root is the first znode of every tree.
const rootID id = 1

// ConfigPath is the znode that describes an ensemble.
const ConfigPath = "/zookeeper/config"

// builtinPaths are in every tree and cannot be deleted. Parents come first.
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
			list, x.aversion = acl.ReadOnly(), -1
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

// find takes path literally, except that "" is the root.
func (t *DataTree) find(path string) id {
	if path == "" {
		path = "/"
	}
	return t.index.find(path, &t.nodes)
}

// access finds a znode on which c has one of the permissions in want.
func (t *DataTree) access(c acl.Caller, path string, want acl.Perms) (id, *node, error) {
	at := t.find(path)
	if at == none {
		return none, nil, ErrNoNode
	}
	n := t.nodes.get(at)
	if !t.aclOf(n).Allows(c, want) {
		return none, nil, ErrNoAuth
	}
	return at, n, nil
}

// accessValid is access after ValidatePath, which a path that names a znode has passed.
func (t *DataTree) accessValid(c acl.Caller, path string, want acl.Perms) (id, *node, error) {
	at, n, err := t.access(c, path, want)
	if err != nil || path == "" {
		return none, nil, cmp.Or(ValidatePath(path), err)
	}
	return at, n, nil
}
