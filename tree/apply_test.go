package tree

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
)

var (
	super = acl.Caller{{Scheme: acl.Super}}
	alice = acl.Caller{acl.DigestIdentity("alice:secret")}
)

func createOp(path string, mode Mode) Op {
	return Op{Kind: Create, Path: path, Mode: mode, ACL: acl.Open()}
}

// write applies ops as alice, at times 1, 2, ..., and returns the last result.
func write(t testing.TB, tree *DataTree, ops ...Op) (result Result) {
	t.Helper()
	for i, op := range ops {
		var err error
		result, err = tree.Apply(&Txn{Zxid: int64(i + 1), Time: int64(i + 1), Session: 7, Caller: alice}, &op)
		require.NoError(t, err)
	}
	return result
}

// sampleTree returns a tree with a znode of each lifetime. Only alice may access /locked and /owned.
func sampleTree(t testing.TB) *DataTree {
	t.Helper()
	tree := New()
	write(t, tree,
		createOp("/a", Persistent),
		Op{Kind: Create, Path: "/a/b", Data: []byte("b"), ACL: acl.Open()},
		createOp("/eph", Ephemeral),
		createOp("/box", Container),
		Op{Kind: Create, Path: "/ttl", Mode: TTL, TTL: 100, ACL: acl.Open()},
		Op{Kind: Create, Path: "/locked", ACL: acl.CreatorAll()},
		createOp("/locked/open", Persistent),
		Op{Kind: Create, Path: "/owned", Mode: Ephemeral, ACL: acl.CreatorAll()},
	)
	return tree
}

func TestFirstFailingCheckGivesTheErrorAndTheTreeIsUnchanged(t *testing.T) {
	open := acl.Open()
	for name, c := range map[string]struct {
		op   Op
		want error
	}{
		"zero op":                         {Op{}, ErrBadArguments},
		"unknown kind":                    {Op{Kind: 99, Path: "/a"}, ErrBadArguments},
		"create: mode before ACL":         {Op{Kind: Create, Path: "/x", Mode: 7}, ErrBadArguments},
		"create: negative mode":           {createOp("/x", -1), ErrBadArguments},
		"create: no TTL before ACL":       {Op{Kind: Create, Path: "/x", Mode: TTL}, ErrBadArguments},
		"create: negative TTL":            {Op{Kind: Create, Path: "/x", Mode: TTL, TTL: -1}, ErrBadArguments},
		"create: huge TTL":                {Op{Kind: Create, Path: "/x", Mode: TTLSequential, TTL: 1 << 40}, ErrBadArguments},
		"create: largest TTL":             {Op{Kind: Create, Path: "/x", Mode: TTL, TTL: 1<<40 - 1}, ErrInvalidACL},
		"create: needless TTL":            {Op{Kind: Create, Path: "/x", Mode: Container, TTL: 1}, ErrBadArguments},
		"create: no slash before ACL":     {Op{Kind: Create, Path: "x"}, ErrBadPath},
		"create: NUL before ACL":          {Op{Kind: Create, Path: "/missing/\x00"}, ErrBadPath},
		"create: ACL before parent":       {Op{Kind: Create, Path: "/missing/x"}, ErrInvalidACL},
		"create: auth without identity":   {Op{Kind: Create, Path: "/x", ACL: acl.CreatorAll()}, ErrInvalidACL},
		"create: parent before path":      {createOp("/missing/.", Persistent), ErrNoNode},
		"create: relative parent":         {createOp("a/b", Persistent), ErrNoNode},
		"create: parent with slash":       {createOp("/a//b", Persistent), ErrNoNode},
		"create: permission before path":  {createOp("/locked/.", Persistent), ErrNoAuth},
		"create: permission before exist": {createOp("/locked/open", Persistent), ErrNoAuth},
		"create: permission before eph":   {createOp("/owned/x", Persistent), ErrNoAuth},
		"create: trailing slash":          {createOp("/a/", Persistent), ErrBadPath},
		"create: leading slashes":         {createOp("//a", Persistent), ErrBadPath},
		"create: path before ephemeral":   {createOp("/eph/..", Persistent), ErrBadPath},
		"create: root":                    {createOp("/", Persistent), ErrNodeExists},
		"create: under ephemeral":         {createOp("/eph/x", Persistent), ErrNoChildrenForEphemerals},
		"delete: empty":                   {Op{Kind: Delete}, ErrBadPath},
		"delete: NUL":                     {Op{Kind: Delete, Path: "/\x00"}, ErrBadPath},
		"delete: root":                    {Op{Kind: Delete, Path: "/"}, ErrBadArguments},
		"delete: built-in":                {Op{Kind: Delete, Path: "/zookeeper/quota"}, ErrBadArguments},
		"delete: trailing slash":          {Op{Kind: Delete, Path: "/a/"}, ErrNoNode},
		"delete: permission before node":  {Op{Kind: Delete, Path: "/locked/missing"}, ErrNoAuth},
		"delete: version before children": {Op{Kind: Delete, Path: "/a", Version: 1}, ErrBadVersion},
		"delete: own ACL does not count":  {Op{Kind: Delete, Path: "/locked"}, ErrNotEmpty},
		"setData: path before node":       {Op{Kind: SetData, Path: "/missing/"}, ErrBadPath},
		"setData: empty":                  {Op{Kind: SetData}, ErrBadPath},
		"setData: missing":                {Op{Kind: SetData, Path: "/locked/x"}, ErrNoNode},
		"setData: permission first":       {Op{Kind: SetData, Path: "/zookeeper/config", Version: 9}, ErrNoAuth},
		"setData: only -1 is any":         {Op{Kind: SetData, Path: "/a", Version: -2}, ErrBadVersion},
		"setACL: path before ACL":         {Op{Kind: SetACL, Path: "/a/"}, ErrBadPath},
		"setACL: ACL before node":         {Op{Kind: SetACL, Path: "/missing"}, ErrInvalidACL},
		"setACL: missing":                 {Op{Kind: SetACL, Path: "/missing", ACL: open}, ErrNoNode},
		"setACL: permission first":        {Op{Kind: SetACL, Path: "/locked", ACL: open, Version: 9}, ErrNoAuth},
		"setACL: version":                 {Op{Kind: SetACL, Path: "/a", ACL: open, Version: 9}, ErrBadVersion},
		"check: path before node":         {Op{Kind: Check, Path: "missing"}, ErrBadPath},
		"check: missing":                  {Op{Kind: Check, Path: "/missing"}, ErrNoNode},
		"check: permission first":         {Op{Kind: Check, Path: "/locked", Version: 9}, ErrNoAuth},
		"check: version":                  {Op{Kind: Check, Path: "/a", Version: 9}, ErrBadVersion},
		"reap: root":                      {Op{Kind: Reap}, ErrNotEmpty},
		"reap: persistent":                {Op{Kind: Reap, Path: "/zookeeper/quota"}, ErrBadVersion},
		"reap: unused container":          {Op{Kind: Reap, Path: "/box"}, ErrBadVersion},
		"reap: exactly as old as its TTL": {Op{Kind: Reap, Path: "/ttl"}, ErrBadVersion},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sampleTree(t)
			before := snapshotOf(t, tree.Freeze())
			_, err := tree.Apply(&Txn{Zxid: 99, Time: 105}, &c.op)
			require.ErrorIs(t, err, c.want)
			assert.Empty(t, tree.Changes())
			assert.Equal(t, before, snapshotOf(t, tree.Freeze()))
		})
	}
}

func TestReadsTakePathsLiterally(t *testing.T) {
	tree := sampleTree(t)
	for _, path := range []string{"a", "/a/", "//a", "/a/.", "/\x00"} {
		_, _, err := tree.Get(nil, path)
		assert.Equal(t, ErrNoNode, err, "%q", path)
	}
	_, err := tree.Exists(nil, "/\x00")
	require.ErrorIs(t, err, ErrBadPath)

	names, _, err := New().Children(nil, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"zookeeper"}, names)
}

func TestSequenceCountsEveryCreateAndNoDelete(t *testing.T) {
	tree := New()
	assert.Equal(t, "/0000000000", write(t, tree, createOp("/", PersistentSequential)).Path)

	result := write(t, tree,
		createOp("/a", Persistent), createOp("/a/b", Persistent), Op{Kind: Delete, Path: "/a/b"},
		createOp("/a/", EphemeralSequential))
	assert.Equal(t, "/a/0000000001", result.Path)
	stat, err := tree.Exists(nil, "/a")
	require.NoError(t, err)
	assert.Equal(t, Stat{Czxid: 1, Mzxid: 1, Ctime: 1, Mtime: 1, Cversion: 3, NumChildren: 1, Pzxid: 4}, stat)
}

func TestSequenceIsASigned32BitNumber(t *testing.T) {
	for _, n := range []int32{0, 9, 10, math.MaxInt32, math.MinInt32, -1_000_000_000, -999_999_999, -1} {
		assert.Equal(t, fmt.Sprintf("%010d", n), string(appendSequence(nil, n)))
	}
}

func TestWrappingVersionSkipsAnyVersion(t *testing.T) {
	for before, after := range map[int32]int32{math.MaxInt32: math.MinInt32, -2: 0} {
		tree := New()
		root := tree.beginEdit(rootID)
		root.version = before
		tree.endEdit(rootID, root)
		assert.Equal(t, after, write(t, tree, Op{Kind: SetData, Path: "/", Version: before}).Stat.Version)
	}
}

func TestTTLNearTheLargestTimeDoesNotOverflow(t *testing.T) {
	tree := New()
	mustApply(t, tree, &Txn{Time: math.MaxInt64 - 1}, &Op{Kind: Create, Path: "/a", Mode: TTL, TTL: 5, ACL: acl.Open()})
	assert.Empty(t, tree.Reapable(math.MaxInt64, 1))
}

func TestTreeSharesNoMemoryWithItsCaller(t *testing.T) {
	buffer := []byte("/a/bdataworldanyone")
	alias := func(from, to int) string { return unsafe.String(&buffer[from], to-from) }
	tree := New()
	result := write(t, tree,
		Op{Kind: Create, Path: alias(0, 2), ACL: acl.List{{Scheme: alias(8, 13), ID: alias(13, 19), Perms: acl.All | 64}}},
		Op{Kind: Create, Path: alias(0, 4), Data: buffer[4:8], ACL: acl.Open()},
		Op{Kind: SetData, Path: alias(0, 2)})
	before := snapshotOf(t, tree.Freeze())

	clear(buffer)
	data, _, err := tree.Get(nil, "/a/b")
	require.NoError(t, err)
	clear(data.Bytes())
	list, _, err := tree.ACL(nil, "/a")
	require.NoError(t, err)
	clear(list)

	assert.Equal(t, "/a", result.Path)
	assert.Equal(t, "/a", tree.Changes()[0].Path)
	assert.True(t, tree.Changes()[0].Readable(nil))
	assert.Equal(t, before, snapshotOf(t, tree.Freeze()))
}

func TestNullAndEmptyDataDiffer(t *testing.T) {
	assert.Nil(t, NewData(nil).Bytes())
	assert.Equal(t, Data{}, NewData(nil))
	assert.Equal(t, []byte{}, NewData([]byte{}).Bytes())
}

func TestChangeUsesTheACLAtTheTimeOfTheChange(t *testing.T) {
	tree := sampleTree(t)
	_, err := tree.Multi(&Txn{Caller: alice}, []Op{
		{Kind: Delete, Path: "/locked/open"},
		{Kind: SetACL, Path: "/locked", ACL: acl.Open()},
		{Kind: Delete, Path: "/owned"},
	})
	require.NoError(t, err)
	var readable []bool
	for _, change := range tree.Changes() {
		readable = append(readable, change.Readable(nil))
		assert.True(t, change.Readable(alice))
	}
	assert.Equal(t, []bool{true, false, false, true}, readable)
}

func TestFailedMultiNamesItsOp(t *testing.T) {
	_, err := New().Multi(&Txn{}, []Op{createOp("/a", Persistent), createOp("/a", Persistent)})
	require.EqualError(t, err, "multi: op 1: znode already exists")
}

func TestLargeWriteLeavesNoLargeBuffer(t *testing.T) {
	tree := New()
	_, err := tree.Multi(&Txn{}, slices.Repeat([]Op{createOp("/", PersistentSequential)}, 5000))
	require.NoError(t, err)
	write(t, tree, Op{Kind: SetData, Path: "/"})
	assert.Less(t, cap(tree.changes)+cap(tree.journal), 10)
}

func TestOnlyStoringDataAllocates(t *testing.T) {
	tree := sampleTree(t)
	data := make([]byte, 100)
	open := acl.Open()
	allocations := func(kind OpKind, path string, version int32) int {
		return int(testing.AllocsPerRun(100, func() {
			_, _ = tree.Apply(&Txn{}, &Op{Kind: kind, Path: path, Data: data, ACL: open, Version: version})
		}))
	}
	assert.Equal(t, 1, allocations(SetData, "/a", AnyVersion))
	assert.Zero(t, allocations(SetData, "/a", -2))
	assert.Zero(t, allocations(Create, "/a", 0))
	assert.Zero(t, allocations(Delete, "/missing", 0))
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, _, _ = tree.Get(alice, "/locked") }))
}
