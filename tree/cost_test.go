package tree

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
)

// recountOps returns a multi that creates and deletes the totals of a quota on /bench, and ends by creating them.
func recountOps(times int) []Op {
	totals := quotaPath + "/bench" + totalsName
	ops := []Op{createDataOp(quotaPath+"/bench", ""), createDataOp(totals, "")}
	return append(ops, slices.Repeat([]Op{deleteOp(totals), createDataOp(totals, "")}, times)...)
}

// Release 3b0f748 walked the subtree for each creation. Logs may hold such a multi, so the outcome must stay the same.
func TestRecountingAQuotaManyTimesHasTheReleasedOutcome(t *testing.T) {
	tree, _ := filledTree(t, 20_000, Persistent)
	_, err := tree.Multi(&Txn{Zxid: 1 << 32}, recountOps(7000))
	require.NoError(t, err)
	require.Equal(t, "count=20001,bytes=2000100", totalsOf(t, tree, "/bench"))
	require.Equal(t, uint64(0xf94213c3d5d9b4b7), tree.Digest())
}

// A costlyMulti builds a tree, and returns a multi that is as costly in one way as a server's limits allow.
type costlyMulti func(b *testing.B) (*DataTree, acl.Caller, []Op)

const (
	maxSteps        = 128 << 10
	maxRequestBytes = 4 << 20
)

// fill repeats op until the request is as large as a server allows.
func fill(op Op) []Op {
	size := 21 + len(op.Path) + len(op.Data) + 16*len(op.ACL)
	return slices.Repeat([]Op{op}, min(maxSteps, maxRequestBytes/size))
}

func users(count, idLen int) (caller acl.Caller) {
	for i := range count {
		caller = append(caller, acl.Identity{Scheme: acl.SASL, ID: fmt.Sprintf("%0*d", idLen, i)})
	}
	return caller
}

// longACL returns 1,024 entries, of which only the last grants anything to the result of users.
func longACL(variant, idLen int) (list acl.List) {
	for i := range 1023 {
		list = append(list, acl.Entry{Scheme: acl.SASL, ID: fmt.Sprintf("%0*d", idLen, 1024*(variant+1)+i), Perms: acl.All})
	}
	return append(list, acl.Open()...)
}

func mustMulti(b *testing.B, tree *DataTree, ops ...Op) *DataTree {
	_, err := tree.Multi(&Txn{Caller: super}, ops)
	require.NoError(b, err)
	return tree
}

func underDeepQuota(nameLen int) costlyMulti {
	return func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		tree, path := New(), ""
		for range 1000 {
			path += "/" + strings.Repeat("n", nameLen)
			mustMulti(b, tree, createDataOp(path, ""))
			mustMulti(b, tree, quota(path, "")...)
		}
		return tree, nil, fill(createOp(path+"/", PersistentSequential))
	}
}

func withLongACLs(count, idLen int, step func(path string) Op) costlyMulti {
	return func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		tree := New()
		var ops []Op
		for i := range count {
			path := fmt.Sprint("/", i)
			mustMulti(b, tree, Op{Kind: Create, Path: path, ACL: longACL(i, idLen)})
			ops = append(ops, step(path))
		}
		return tree, users(128, idLen), slices.Repeat(ops, maxSteps/count)
	}
}

func checkOp(path string) Op { return Op{Kind: Check, Path: path, Version: AnyVersion} }

var costlyMultis = []struct {
	name  string
	build costlyMulti
}{
	{"Checks", func(*testing.B) (*DataTree, acl.Caller, []Op) { return New(), nil, fill(checkOp("/")) }},
	{"Sets", func(*testing.B) (*DataTree, acl.Caller, []Op) { return New(), nil, fill(setDataOp("/", "x")) }},
	{"CreatesUnderALargeValue", func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		return mustMulti(b, New(), setDataOp("/", strings.Repeat("x", 1<<20))), nil, fill(createOp("/", EphemeralSequential))
	}},
	{"Recounts", func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		tree, _ := filledTree(b, 1_000_000, Persistent)
		return tree, nil, recountOps(7000)
	}},
	{"DeepQuota", underDeepQuota(1)},
	{"DeepAndLongQuota", underDeepQuota(60)},
	{"LongLimits", func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		tree := mustMulti(b, New(), append(quota("/a", strings.Repeat("x,", 1<<19)), createDataOp("/a", ""))...)
		return tree, nil, fill(createOp("/a/", PersistentSequential))
	}},
	{"LongACL", withLongACLs(2, 4000, checkOp)},
	{"ThousandLongACLs", withLongACLs(1000, 30, checkOp)},
	{"DeletesWithALongACL", func(b *testing.B) (*DataTree, acl.Caller, []Op) {
		tree, list := New(), longACL(0, 1000)
		var ops []Op
		for i := range 1000 {
			mustMulti(b, tree, Op{Kind: Create, Path: fmt.Sprint("/", i), ACL: list})
			ops = append(ops, deleteOp(fmt.Sprint("/", i)))
		}
		return tree, nil, ops
	}},
	{"AuthExpansion", func(*testing.B) (*DataTree, acl.Caller, []Op) {
		const entries = 1 << 19
		var ops []Op
		for i := range entries / 128 {
			list := acl.List{{Scheme: acl.Auth, Perms: acl.Perms(i)}}
			ops = append(ops, Op{Kind: Create, Path: "/", Mode: PersistentSequential, ACL: list})
		}
		return New(), users(128, 16), ops
	}},
}

// BenchmarkCostlyMulti makes each multi fail at its end, so the time includes the rollback.
func BenchmarkCostlyMulti(b *testing.B) {
	for _, c := range costlyMultis {
		b.Run(c.name, func(b *testing.B) {
			tree, caller, ops := c.build(b)
			ops = append(ops, checkOp("/missing"))
			for b.Loop() {
				_, err := tree.Multi(&Txn{Caller: caller, EnforceQuotas: true}, ops)
				require.Equal(b, &MultiError{len(ops) - 1, ErrNoNode}, err)
			}
		})
	}
}

// BenchmarkEndSession ends a session that owns half a million znodes, just after a snapshot has frozen the tree.
func BenchmarkEndSession(b *testing.B) {
	const count = 500_000
	for _, parents := range []int{1, 10_000, count} {
		b.Run(fmt.Sprint(parents, "Parents"), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				tree, paths := filledTree(b, parents, Persistent)
				txn := &Txn{Session: 1, Quiet: true}
				for i := range count {
					mustApply(b, tree, txn, new(createOp(paths[i%parents]+"/", EphemeralSequential)))
				}
				tree.Freeze()
				b.StartTimer()
				tree.DeleteEphemerals(txn)
			}
		})
	}
}
