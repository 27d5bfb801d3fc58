package tree

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/acl"
)

func createDataOp(path, data string) Op {
	return Op{Kind: Create, Path: path, Data: []byte(data), ACL: acl.Open()}
}

func setDataOp(path, data string) Op {
	return Op{Kind: SetData, Path: path, Data: []byte(data), Version: AnyVersion}
}

func deleteOp(path string) Op { return Op{Kind: Delete, Path: path, Version: AnyVersion} }

// quota returns the writes that zkCli.sh's setquota command makes.
func quota(path, limits string) []Op {
	dir := quotaPath + path
	return []Op{createDataOp(dir, ""), createDataOp(dir+limitsName, limits), createDataOp(dir+totalsName, "count=0,bytes=0")}
}

func hardLimits(count, bytes int) string {
	return fmt.Sprintf("count=-1,bytes=-1=;byteHardLimit=%d;countHardLimit=%d", bytes, count)
}

func totalsOf(t require.TestingT, tree *DataTree, path string) string {
	data, _, err := tree.Get(super, quotaPath+path+totalsName)
	require.NoError(t, err)
	return data.String()
}

// treeWithQuota returns a tree with a quota on /a, whose subtree has two znodes and eight bytes of data.
func treeWithQuota(t *testing.T, limits string) *DataTree {
	tree := New()
	write(t, tree, createDataOp("/a", "abc"), createDataOp("/a/b", "12345"))
	write(t, tree, quota("/a", limits)...)
	return tree
}

func TestTotalsFollowEachChangeWithoutAVersionOrAnEvent(t *testing.T) {
	tree := treeWithQuota(t, "count=1,bytes=1")
	require.Equal(t, "count=2,bytes=8", totalsOf(t, tree, "/a"))
	before, err := tree.Exists(super, quotaPath+"/a"+totalsName)
	require.NoError(t, err)
	for _, step := range []struct {
		op   Op
		want string
	}{
		{createDataOp("/a/b/c", "xy"), "count=3,bytes=10"},
		{createDataOp("/ab", "beside"), "count=3,bytes=10"},
		{setDataOp("/", "above"), "count=3,bytes=10"},
		{setDataOp("/a", ""), "count=3,bytes=7"},
		{deleteOp("/a/b/c"), "count=2,bytes=5"},
	} {
		write(t, tree, step.op)
		assert.Equal(t, step.want, totalsOf(t, tree, "/a"))
		for _, change := range tree.Changes() {
			assert.NotContains(t, change.Path, quotaPath)
		}
	}
	after, err := tree.Exists(super, quotaPath+"/a"+totalsName)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestOnlyTheNearestQuotaCounts(t *testing.T) {
	tree := treeWithQuota(t, hardLimits(2, 8))
	write(t, tree, quota("/a/b", hardLimits(9, -1))...)
	op := createDataOp("/a/b/c", "12")
	_, err := tree.Apply(&Txn{EnforceQuotas: true}, &op)
	require.NoError(t, err)
	assert.Equal(t, "count=2,bytes=8", totalsOf(t, tree, "/a"))
	assert.Equal(t, "count=2,bytes=7", totalsOf(t, tree, "/a/b"))

	write(t, tree, deleteOp(quotaPath+"/a/b"+limitsName), createDataOp("/a/b/d", ""))
	assert.Equal(t, "count=3,bytes=8", totalsOf(t, tree, "/a"))
}

func TestHardLimitRefusesInZooKeepersOrder(t *testing.T) {
	for name, c := range map[string]struct {
		limits string
		op     Op
		want   error
	}{
		"up to both limits":         {hardLimits(4, 9), createDataOp("/a/c", "x"), nil},
		"one znode more":            {hardLimits(3, -1), createDataOp("/a/c", ""), ErrQuotaExceeded},
		"one byte more":             {hardLimits(-1, 8), createDataOp("/a/c", "x"), ErrQuotaExceeded},
		"a limit of zero":           {hardLimits(0, -1), createDataOp("/a/c", ""), ErrQuotaExceeded},
		"shrinking, but not enough": {hardLimits(-1, 6), setDataOp("/a/b", "1234"), ErrQuotaExceeded},
		"no change of bytes":        {hardLimits(-1, 1), createDataOp("/a/c", ""), nil},
		"no change at all":          {hardLimits(1, 1), setDataOp("/a/b", "54321"), nil},
		"delete":                    {hardLimits(0, 0), deleteOp("/a/b"), nil},
		"soft limits":               {"count=1,bytes=1", createDataOp("/a/c", "x"), nil},
		"limits that do not parse":  {"countHardLimit=x;=;,", createDataOp("/a/c", "x"), nil},
		"exists first":              {hardLimits(0, 0), createDataOp("/a/b", "x"), ErrNodeExists},
		"ephemeral parent first":    {hardLimits(0, 0), createDataOp("/a/e/c", "x"), ErrNoChildrenForEphemerals},
		"permission first":          {hardLimits(0, 0), setDataOp("/a/e", "x"), ErrNoAuth},
		"version last":              {hardLimits(0, 0), Op{Kind: SetData, Path: "/a/b", Version: 9}, ErrQuotaExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			tree := treeWithQuota(t, c.limits)
			createOnly := acl.List{{Perms: acl.Create, Scheme: acl.World, ID: "anyone"}}
			write(t, tree, Op{Kind: Create, Path: "/a/e", Mode: Ephemeral, ACL: createOnly})
			digest := tree.Digest()
			_, err := tree.Apply(&Txn{EnforceQuotas: true}, &c.op)
			require.ErrorIs(t, err, c.want)
			if err != nil {
				assert.Equal(t, digest, tree.Digest())
				_, err = tree.Apply(&Txn{}, &c.op)
				assert.NotErrorIs(t, err, ErrQuotaExceeded, "without enforcement")
			}
		})
	}
}

func TestMultiCountsItsEarlierOperations(t *testing.T) {
	tree := treeWithQuota(t, hardLimits(3, -1))
	txn := &Txn{EnforceQuotas: true}
	_, err := tree.Multi(txn, []Op{createDataOp("/a/c", ""), createDataOp("/a/d", "")})
	require.ErrorIs(t, err, ErrQuotaExceeded)
	_, err = tree.Multi(txn, []Op{deleteOp("/a/b"), createDataOp("/a/c", ""), createDataOp("/a/d", "")})
	require.NoError(t, err)
	assert.Equal(t, "count=3,bytes=3", totalsOf(t, tree, "/a"))
}

func TestReapedAndEphemeralZnodesAreSubtractedFromTheTotals(t *testing.T) {
	tree := treeWithQuota(t, "")
	write(t, tree,
		createOp("/a/box", Container),
		Op{Kind: Create, Path: "/a/box/e", Data: []byte("e"), Mode: Ephemeral, ACL: acl.Open()},
		Op{Kind: Create, Path: "/a/ttl", Data: []byte("ttl"), Mode: TTL, TTL: 1, ACL: acl.Open()})
	require.Equal(t, "count=5,bytes=12", totalsOf(t, tree, "/a"))
	tree.DeleteEphemerals(&Txn{Session: 7})
	assert.Equal(t, "count=4,bytes=11", totalsOf(t, tree, "/a"))
	for _, path := range tree.Reapable(100, 10) {
		mustApply(t, tree, &Txn{Time: 100}, &Op{Kind: Reap, Path: path})
	}
	assert.Equal(t, "count=2,bytes=8", totalsOf(t, tree, "/a"))
}

// The random writes also target the quotas' own znodes. One quota is on /zookeeper, so it covers its own
// totals.
func TestQuotasSurviveUndoAndSnapshotsUnderRandomWrites(t *testing.T) {
	paths := []string{"/q", "/q/a", "/q/a/b", "/a", "/a/b", "/a/b/c"}
	for _, dir := range []string{"/a", "/a/b", "/zookeeper"} {
		paths = append(paths, quotaPath+dir, quotaPath+dir+limitsName, quotaPath+dir+totalsName)
	}
	anyOp := rapid.Custom(func(t *rapid.T) Op {
		path := rapid.SampledFrom(paths).Draw(t, "path")
		data := rapid.SampledFrom([]string{"", "xy", hardLimits(2, 90), "count=-5,bytes=9223372036854775807"}).Draw(t, "data")
		return rapid.SampledFrom([]Op{createDataOp(path, data), setDataOp(path, data), deleteOp(path)}).Draw(t, "op")
	})
	rapid.Check(t, func(rt *rapid.T) {
		tree := treeWithQuota(t, "")
		write(t, tree, append(quota("/q", ""), quota("/zookeeper", "")...)...)
		txn := &Txn{Zxid: 9, EnforceQuotas: true}
		view := tree.Freeze()
		start := snapshotOf(rt, view)
		replica, err := Load(bytes.NewReader(start))
		require.NoError(rt, err)

		var good []Op
		for _, op := range rapid.SliceOfN(anyOp, 20, 60).Draw(rt, "ops") {
			if _, err := replica.Apply(txn, &op); err == nil {
				good = append(good, op)
			}
		}
		_, err = tree.Multi(txn, append(good, Op{}))
		require.ErrorIs(rt, err, ErrBadArguments)
		require.Equal(rt, start, snapshotOf(rt, tree.Freeze()))
		_, err = tree.Multi(txn, good)
		require.NoError(rt, err)
		require.Equal(rt, snapshotOf(rt, replica.Freeze()), snapshotOf(rt, tree.Freeze()))
		require.Equal(rt, start, snapshotOf(rt, view))

		var all, underQ usage
		for n := range tree.Walk(super, "/") {
			all.bytes += int64(len(n.Path) + n.Data.Len())
			if strings.HasPrefix(n.Path, "/q") {
				underQ = usage{underQ.count + 1, underQ.bytes + int64(n.Data.Len())}
			}
		}
		require.Equal(rt, all.bytes, tree.Bytes())
		require.Equal(rt, fmt.Sprintf("count=%d,bytes=%d", underQ.count, underQ.bytes), totalsOf(rt, tree, "/q"))
	})
}
