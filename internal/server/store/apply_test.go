package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/watch"
)

// A history builds the log of some sessions, which it identifies by their tokens, and applies it to a store.
type history struct {
	*Store
	pending   []txnlog.Record
	zxid      txnlog.Zxid
	sessions  map[uint64]int64
	sequences map[uint64]uint64
	// changes is the number of changes in the outcome of the latest record.
	changes int
}

func newHistory(t require.TestingT, sessions int) *history {
	h := &history{sessions: map[uint64]int64{}, sequences: map[uint64]uint64{}}
	h.Store = New(WatchLimits{}, h)
	for token := range uint64(sessions) {
		h.add(zkops.Record{Opcode: zkops.OpCreateSession, Token: token + 1, Attach: zkops.Attach{Server: 1, Timeout: time.Second}})
	}
	h.flush(t)
	for s := range h.content.Machine.Sessions.All() {
		h.sessions[s.Token] = s.ID
	}
	return h
}

func (*history) BeforeApply(*Update, []zkops.Record) bool { return true }

func (h *history) AfterApply(_ *Update, _ *zkops.Record, out *state.Outcome) {
	h.changes = len(out.Changes)
}

func (*history) Restored(*Update, int64) {}

func (h *history) add(r zkops.Record) {
	h.zxid++
	r.Session = h.sessions[r.Token]
	h.pending = append(h.pending, txnlog.Record{Zxid: h.zxid, Data: r.Encode()})
}

func (h *history) create(token uint64, path string, mode tree.Mode, size int) {
	h.sequences[token]++
	op := tree.Op{Kind: tree.Create, Path: path, Mode: mode, ACL: acl.Open(), Data: make([]byte, size)}
	h.add(zkops.Record{Opcode: zkops.OpCreate2, Token: token, Sequence: h.sequences[token], Op: op})
}

func (h *history) expire(token uint64) {
	h.add(zkops.Record{Opcode: zkops.OpExpireSession, Token: token})
}

func (h *history) flush(t require.TestingT) {
	require.NoError(t, h.Apply(h.pending))
	h.pending = nil
}

// turns applies the pending records, and returns how many were applied each time that the lock was held.
func (h *history) turns(t *testing.T) (lengths []int) {
	for len(h.pending) > 0 {
		applied, err := h.applyTurn(h.pending)
		require.NoError(t, err)
		lengths = append(lengths, applied)
		h.pending = h.pending[applied:]
	}
	return lengths
}

func (h *history) watch(w backend.Watcher, path string, mode watch.Mode) {
	h.Update(func(u *Update) { u.addWatch(subscriber{new(Client), w}, path, mode) })
}

func TestLongBatchReleasesTheLockBetweenHeavyRecords(t *testing.T) {
	h := newHistory(t, 3)
	for range 100 {
		h.create(1, "/small", tree.PersistentSequential, 0)
	}
	for range 3 {
		h.create(1, "/large", tree.PersistentSequential, workPerTurn)
	}
	require.Equal(t, []int{100, 1, 1, 1}, h.turns(t))

	for token := range uint64(3) {
		for range workPerTurn / workPerZnode {
			h.create(token+1, "/e", tree.EphemeralSequential, 0)
		}
	}
	require.Less(t, slices.Max(h.turns(t)), workPerTurn/workPerZnode)
	for token := range uint64(3) {
		h.expire(token + 1)
	}
	require.Equal(t, []int{1, 1, 1}, h.turns(t))
}

func TestEndOfASessionBuildsOnlyTheChangesThatAreWatched(t *testing.T) {
	h := newHistory(t, 1)
	h.create(1, "/p", tree.Persistent, 0)
	for i := range 400 {
		h.create(1, fmt.Sprint("/p/", i), tree.Ephemeral, 0)
		h.watch(new(recorder), fmt.Sprint("/unrelated/", i), watch.Recursive)
	}
	h.flush(t)
	var w recorder
	h.watch(&w, "/p", watch.Children)
	h.watch(&w, "/p/77", watch.Data)
	h.expire(1)
	h.flush(t)

	require.Equal(t, 3, h.changes, "the first deletion, its change to the parent, and the watched deletion")
	require.Len(t, w.events, 2)
	require.Equal(t, []string{"/p", "/p/77"}, []string{w.events[0].Path, w.events[1].Path})
	require.Positive(t, h.content.Machine.Tree.Reclaim(0))
	h.ReclaimZnodes()
	require.Zero(t, h.content.Machine.Tree.Reclaim(0))
}

func TestFilterLosesNoEventOfASessionsEnd(t *testing.T) {
	parents := []string{"/a", "/a/b", "/c"}
	var leaves []string
	for _, parent := range append(parents, "") {
		leaves = append(leaves, parent+"/1", parent+"/2", parent+"/3", parent+"/4")
	}
	anyPath := rapid.OneOf(rapid.SampledFrom(leaves), rapid.SampledFrom(append(parents, "/")))
	anyMode := rapid.SampledFrom([]watch.Mode{watch.Data, watch.Children, watch.Exists, watch.Persistent, watch.Recursive})

	rapid.Check(t, func(t *rapid.T) {
		filtered, unfiltered := newHistory(t, 2), newHistory(t, 2)
		unfiltered.content.Machine.Filter = nil
		order := rapid.Permutation(leaves).Draw(t, "order")
		tokens := rapid.SliceOfN(rapid.SampledFrom([]uint64{1, 1, 1, 2}), len(order), len(order)).Draw(t, "owners")
		watches := rapid.MapOfN(anyPath, anyMode, 1, 6).Draw(t, "watches")
		events := func(h *history) []backend.Event {
			for _, parent := range parents {
				h.create(1, parent, tree.Persistent, 0)
			}
			for i, path := range order {
				h.create(tokens[i], path, tree.Ephemeral, 0)
			}
			h.flush(t)
			var w recorder
			for path, mode := range watches {
				h.watch(&w, path, mode)
			}
			h.expire(1)
			h.expire(2)
			h.flush(t)
			return w.events
		}
		require.Equal(t, events(unfiltered), events(filtered))
	})
}

func TestManyEventsOfOneRecordReachOnlyThoseWhoMayRead(t *testing.T) {
	h := newHistory(t, 1)
	alice := acl.Identity{Scheme: acl.SASL, ID: "alice"}
	var forAlice, forOthers recorder
	h.Update(func(u *Update) {
		u.addWatch(subscriber{&Client{Caller: acl.Caller{alice}}, &forAlice}, "/", watch.Recursive)
	})
	h.watch(&forOthers, "/", watch.Recursive)

	open := tree.Op{Kind: tree.Create, Path: "/n", Mode: tree.PersistentSequential, ACL: acl.Open()}
	private := open
	private.ACL = acl.List{{Scheme: alice.Scheme, ID: alice.ID, Perms: acl.Read}}
	h.add(zkops.Record{Opcode: zkops.OpMulti, Token: 1, Sequence: 1, Ops: slices.Repeat([]tree.Op{open, private}, 10)})
	h.flush(t)
	require.Len(t, forAlice.events, 20)
	require.Len(t, forOthers.events, 10)
}

func TestTreeSizeFallsWhenAnIdleNodeReclaimsZnodes(t *testing.T) {
	h := newHistory(t, 1)
	empty := h.TreeSize()
	for i := range 200 {
		list := acl.List{{Scheme: acl.Digest, ID: fmt.Sprint("user:", i), Perms: acl.All}}
		op := tree.Op{Kind: tree.Create, Path: "/e", Mode: tree.EphemeralSequential, ACL: list}
		h.add(zkops.Record{Opcode: zkops.OpCreate2, Token: 1, Sequence: uint64(i + 1), Op: op})
	}
	h.expire(1)
	h.flush(t)
	require.Greater(t, h.TreeSize(), empty, "the deleted znodes still hold their ACLs")

	h.ReclaimZnodes()
	require.Equal(t, empty, h.TreeSize())
}
