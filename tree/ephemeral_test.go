package tree

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/acl"
)

func TestEndOfALargeSessionLeavesItsZnodesForLater(t *testing.T) {
	const count = 5000
	tree, paths := filledTree(t, count, Ephemeral)
	before := tree.Freeze()
	snapshot := snapshotOf(t, before)
	require.Equal(t, count, tree.DeleteEphemerals(&Txn{Session: 1, Zxid: 9000, Quiet: true}))
	require.Equal(t, count-reclaimAtOnce, tree.Reclaim(0))

	_, err := tree.Exists(nil, paths[count-1])
	require.ErrorIs(t, err, ErrNoNode)
	names, stat, err := tree.Children(nil, "/bench")
	require.NoError(t, err)
	assert.Empty(t, names)
	assert.Equal(t, []int64{9000, 2 * count, 0}, []int64{stat.Pzxid, int64(stat.Cversion), int64(stat.NumChildren)})
	assert.Equal(t, len(builtinPaths)+1, tree.Len())

	// Neither deleting the parent nor reusing the paths has to wait for the dead znodes.
	write(t, tree, deleteOp("/bench"), createOp("/bench", Persistent), createOp(paths[count-1], Persistent))
	require.Equal(t, count-reclaimAtOnce-3*reclaimPerOp, tree.Reclaim(0))
	after := snapshotOf(t, tree.Freeze())
	require.Zero(t, tree.Reclaim(count))
	assert.Equal(t, after, snapshotOf(t, tree.Freeze()))
	assert.Equal(t, snapshot, snapshotOf(t, before))
	requireNoLeaks(t, tree)
}

func TestRollbackRestoresAParentWhoseChildrenAreDead(t *testing.T) {
	tree, paths := filledTree(t, 500, Ephemeral)
	tree.DeleteEphemerals(&Txn{Session: 1})
	before := snapshotOf(t, tree.Freeze())
	_, err := tree.Multi(&Txn{Session: 1}, []Op{
		createOp(paths[499], Ephemeral), deleteOp(paths[499]), deleteOp("/bench"),
		createOp("/bench", Persistent), createOp(paths[499], Ephemeral), checkOp("/missing"),
	})
	require.Equal(t, &MultiError{5, ErrNoNode}, err)
	require.Equal(t, before, snapshotOf(t, tree.Freeze()))
	requireNoLeaks(t, tree)
	tree.Reclaim(len(paths))
	require.Equal(t, before, snapshotOf(t, tree.Freeze()))
	require.Equal(t, none, tree.storedExtra(tree.nodes.get(tree.find("/bench"))).firstChild)
	requireNoLeaks(t, tree)
}

func TestSessionIDMayBeReusedBeforeItsZnodesAreReclaimed(t *testing.T) {
	tree, paths := filledTree(t, 500, Ephemeral)
	txn := &Txn{Session: 1}
	tree.DeleteEphemerals(txn)
	mustApply(t, tree, txn, new(createOp(paths[499], Ephemeral)))
	tree.Reclaim(len(paths))
	requireNoLeaks(t, tree)
	require.Equal(t, paths[499:], tree.Ephemerals(1))
	require.Equal(t, 1, tree.DeleteEphemerals(txn))
}

func TestDeadZnodesDoNotPileUpWithoutCallsToReclaim(t *testing.T) {
	const count = 500
	tree := New()
	for range 10 {
		txn := &Txn{Session: 1}
		for i := range count {
			mustApply(t, tree, txn, new(createOp(fmt.Sprint("/", i), Ephemeral)))
		}
		tree.DeleteEphemerals(txn)
		require.Less(t, tree.Reclaim(0), count)
	}
}

func TestFilterLimitsTheReportedChanges(t *testing.T) {
	tree, paths := filledTree(t, 5000, Ephemeral)
	tree.DeleteEphemeralsFiltered(&Txn{Session: 1}, func(parent string, owned int) Selection {
		assert.Equal(t, []any{"/bench", 5000}, []any{parent, owned})
		return Selection{First: true, Paths: []string{paths[70], "/bench/missing", "/bench", paths[7]}}
	}, nil)
	var got []string
	for _, change := range tree.Changes() {
		got = append(got, change.Path)
	}
	assert.Equal(t, []string{paths[0], "/bench", paths[7], paths[70]}, got)
}

// A sessionMachine checks the end of a session against the deletion of its znodes one by one. Its few paths make
// operations meet dead znodes, their parents and their quotas far more often than in [machine].
type sessionMachine struct {
	tree, reference *DataTree
	zxid            int64
}

var (
	crowdedPaths = []string{"/a", "/a/b", "/a/c", "/a/d", "/a/b/c", "/a/b/d", "/b", "/b/c", "/c"}
	quotaPaths   = func() (paths []string) {
		for _, dir := range []string{"", "/a", "/a/b", "/a/c", "/c", "/zookeeper"} {
			paths = append(paths, quotaPath+dir, quotaPath+dir+limitsName, quotaPath+dir+totalsName)
		}
		return paths[1:]
	}()
)

func TestEndOfASessionAgreesWithDeletingOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &sessionMachine{tree: New(), reference: New()}
		for _, path := range slices.Concat(quotaPaths, []string{"/a", "/ballast"}) {
			if rapid.IntRange(0, 4).Draw(t, "present") < 4 || !underQuotas(path) {
				m.apply(t, &Txn{}, createDataOp(path, ""))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":        m.write,
			"failingMulti": m.failingMulti,
			"end":          m.end,
			"reload":       m.reload,
			"":             m.check,
		})
		m.tree.Reclaim(m.tree.dead)
		m.check(t)
	})
}

// txn sometimes repeats or lowers the zxid, which the tree's API allows.
func (m *sessionMachine) txn(t *rapid.T) *Txn {
	m.zxid += rapid.SampledFrom([]int64{1, 1, 1, 0, -2}).Draw(t, "step")
	return &Txn{Zxid: m.zxid, Session: rapid.Int64Range(1, 2).Draw(t, "session")}
}

func drawCrowdedOp(t *rapid.T) Op {
	paths := rapid.SampledFrom([][]string{crowdedPaths, crowdedPaths, crowdedPaths, crowdedPaths, quotaPaths}).Draw(t, "area")
	return Op{
		Kind:    rapid.SampledFrom([]OpKind{Create, Create, Create, Delete, SetData, SetACL}).Draw(t, "kind"),
		Path:    rapid.SampledFrom(paths).Draw(t, "path"),
		Mode:    rapid.SampledFrom([]Mode{Ephemeral, Ephemeral, Persistent, Container}).Draw(t, "mode"),
		Data:    anyData.Draw(t, "data"),
		ACL:     rapid.SampledFrom([]acl.List{acl.Open(), slices.Concat(acl.Open(), acl.ReadOnly())}).Draw(t, "acl"),
		Version: AnyVersion,
	}
}

func (m *sessionMachine) apply(t *rapid.T, txn *Txn, op Op) {
	want, wantErr := m.reference.Apply(txn, &op)
	got, err := m.tree.Apply(txn, &op)
	require.Equal(t, []any{want, wantErr}, []any{got, err})
}

func (m *sessionMachine) write(t *rapid.T) {
	txn := m.txn(t)
	for range rapid.IntRange(1, 8).Draw(t, "count") {
		m.apply(t, txn, drawCrowdedOp(t))
	}
}

func (m *sessionMachine) failingMulti(t *rapid.T) {
	txn := m.txn(t)
	trial, err := Load(bytes.NewReader(snapshotOf(t, m.reference.Freeze())))
	require.NoError(t, err)
	var ops []Op
	for range 12 {
		op := drawCrowdedOp(t)
		if _, err := trial.Apply(txn, &op); err == nil {
			ops = append(ops, op)
		}
	}
	_, err = m.tree.Multi(txn, append(ops, Op{}))
	var failure *MultiError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, len(ops), failure.Index)
}

// end first gives the session ballast, which is reclaimed before its other znodes and so keeps them dead for a while.
func (m *sessionMachine) end(t *rapid.T) {
	txn := m.txn(t)
	for range rapid.SampledFrom([]int{reclaimAtOnce + 40, reclaimAtOnce, 0}).Draw(t, "ballast") {
		m.apply(t, txn, createOp("/ballast/n", EphemeralSequential))
	}
	selections := map[string]Selection{}
	for _, parent := range []string{"/", "/a", "/a/b", "/b"} {
		selections[parent] = Selection{
			All:   rapid.IntRange(0, 2).Draw(t, "all") == 2,
			First: rapid.Bool().Draw(t, "first"),
			Paths: rapid.SliceOfN(rapid.SampledFrom(crowdedPaths), 0, 4).Draw(t, "paths"),
		}
	}
	m.reference.changes = nil
	m.reference.deleteInOrder(txn, nil)
	count := m.tree.DeleteEphemeralsFiltered(txn, func(parent string, _ int) Selection { return selections[parent] }, nil)

	all := m.reference.Changes()
	require.Len(t, all, 2*count)
	requireSubsequence(t, m.tree.Changes(), all)
	requireSubsequence(t, selectedChanges(all, selections), m.tree.Changes())
}

// selectedChanges returns the changes that the selections name. The changes come in pairs: a child's and its parent's.
func selectedChanges(changes []Change, selections map[string]Selection) (selected []Change) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(changes, 2) {
		s := selections[pair[1].Path]
		if s.All || slices.Contains(s.Paths, pair[0].Path) {
			selected = append(selected, pair[0])
		}
		if s.All || (s.First && !seen[pair[1].Path]) {
			selected = append(selected, pair[1])
		}
		seen[pair[1].Path] = true
	}
	return selected
}

func requireSubsequence(t *rapid.T, part, whole []Change) {
	for _, want := range part {
		i := slices.IndexFunc(whole, func(c Change) bool {
			return c.Kind == want.Kind && c.Path == want.Path && c.Data == want.Data && c.Stat == want.Stat
		})
		require.GreaterOrEqual(t, i, 0, "%+v is missing or out of order", want)
		whole = whole[i+1:]
	}
}

func (m *sessionMachine) reload(t *rapid.T) {
	var err error
	m.tree, err = Load(bytes.NewReader(snapshotOf(t, m.tree.Freeze())))
	require.NoError(t, err)
}

func (m *sessionMachine) check(t *rapid.T) {
	require.Equal(t, snapshotOf(t, m.reference.Freeze()), snapshotOf(t, m.tree.Freeze()))
	require.Equal(t, m.reference.Bytes(), m.tree.Bytes())
	require.Equal(t, m.reference.EphemeralCount(), m.tree.EphemeralCount())
	require.Equal(t, m.reference.Reapable(0, 100), m.tree.Reapable(0, 100))
	requireNoLeaks(t, m.tree)
	for _, path := range crowdedPaths {
		wantLimits, wantTotals := quotaByPrefixes(m.tree, path)
		limits, totals := m.tree.enclosingQuota(path)
		require.Equal(t, []id{wantLimits, wantTotals}, []id{limits, totals})
	}
}

// quotaByPrefixes is the definition of enclosingQuota: it tries each prefix of the path, longest first.
func quotaByPrefixes(tree *DataTree, path string) (limits, totals id) {
	for ; path != ""; path = path[:strings.LastIndex(path, "/")] {
		if at := tree.find(quotaPath + path + limitsName); at != none {
			return at, tree.find(quotaPath + path + totalsName)
		}
	}
	return none, none
}
