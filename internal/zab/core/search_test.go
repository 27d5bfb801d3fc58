package core_test

// The exhaustive search starts from three voters with a leader, and visits every state within its bounds. It
// explores the orders of five ordinary moves: receiving a message, finishing a write, starting a node, connecting,
// and noticing a broken connection. Sending, applying and reading happen immediately after the move that enables
// them. There are no ticks, so a node gives up on a peer only by closing the connection.
//
// Each of a scenario's events (writes, crashes and so on) may happen at any point and at any node. Between events
// the ordinary moves run in a default order, from which a path may depart a limited number of times, as in
// delay-bounded scheduling.

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var fullSearch = flag.Bool("full", false, "run the full exhaustive search")

// Nodes could keep electing and synchronising for ever, so a path ends when it exceeds one of these bounds.
const (
	maxEpoch       = 3 // the start is in epoch 1
	maxSyncAttempt = 4 // per process
	maxInbox       = 8 // messages in flight in one direction of a connection
)

// maxStates bounds the memory of a search. A search that reaches it is incomplete, and fails.
const maxStates = 20_000_000

// anyOrder, as a number of departures, allows every order of the moves.
const anyOrder = math.MaxInt16

// A budget says how many more times each event may happen on a path.
type budget struct{ writes, barriers, changes, crashes, hangUps, wipes int }

type scenario struct {
	name   string
	events budget
	// short and full are how many departures from the default order the short and the full search allow.
	short, full int
}

var scenarios = []scenario{
	{"write", budget{writes: 1}, anyOrder, anyOrder},
	{"write+barrier", budget{writes: 1, barriers: 1}, anyOrder, anyOrder},
	{"change", budget{changes: 1}, 2, 5},
	{"crash", budget{crashes: 1}, 2, 5},
	{"write+crash", budget{writes: 1, crashes: 1}, 1, 4},
	{"write+hangup", budget{writes: 1, hangUps: 1}, 1, 4},
	{"write+wipe", budget{writes: 1, wipes: 1}, 0, 3},
	{"write+change+crash", budget{writes: 1, changes: 1, crashes: 1}, 0, 2},
}

// changeTargets returns the sets of voters that a change may ask for. The full search tries every proper subset of
// the three. The short search only removes the first leader.
func changeTargets() [][]int {
	if *fullSearch {
		return [][]int{{1}, {2}, {3}, {1, 2}, {1, 3}, {2, 3}}
	}
	return [][]int{{1, 2}}
}

func TestSearch(t *testing.T) {
	gcPercent := debug.SetGCPercent(400) // the search allocates heavily, and keeps little
	t.Cleanup(func() { debug.SetGCPercent(gcPercent) })
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			departures := sc.short
			if *fullSearch {
				departures = sc.full
			}
			s := &search{hasher: newHasher(), limit: maxStates}
			began := time.Now()
			require.NoError(t, s.run(sc.events, departures))
			order := fmt.Sprintf("departures from the default order: %d", departures)
			if departures == anyOrder {
				order = "any order"
			}
			t.Logf("%d states in %.1fs (%s); %d paths end at a bound",
				len(s.visited), time.Since(began).Seconds(), order, s.bounded)
		})
	}
}

func TestSearchThatReachesItsLimitFails(t *testing.T) {
	s := &search{hasher: newHasher(), limit: 10}
	require.ErrorIs(t, s.run(budget{writes: 1}, anyOrder), errIncomplete)
}

var errIncomplete = errors.New("the search has reached its limit of states, and is incomplete")

type search struct {
	hasher *hasher
	limit  int
	// visited maps the hash of each visited state to the most departures that remained on any visit.
	visited map[uint64]int
	bounded int    // the number of paths that ended at a bound
	path    []move // the moves that lead to the current state
}

// A state is a node of the search graph. It shares with its parent the cores that the last move did not change.
type state struct {
	cluster
	left       budget
	coreHashes [maxID + 1]uint64
}

func (s *search) initialState(events budget) *state {
	st := &state{cluster: *newCluster(3, 3), left: events}
	st.bringUp()
	for _, n := range st.nodes {
		st.coreHashes[n.id] = s.hasher.hash(n.core)
	}
	return st
}

func (s *search) run(events budget, departures int) error {
	s.visited = map[uint64]int{}
	err := firstViolation(func() { s.visit(s.initialState(events), departures) })
	if err != nil {
		return fmt.Errorf("%w\nThe trace that leads to it:\n%s", err, s.replay(events))
	}
	if len(s.visited) >= s.limit {
		return errIncomplete
	}
	return nil
}

// replay returns the trace of the current path.
func (s *search) replay(events budget) string {
	var trace strings.Builder
	_ = firstViolation(func() { // the caller already has the violation
		st := s.initialState(events)
		st.trace = &tracer{out: &trace}
		for _, m := range s.path {
			st = s.after(st, m)
		}
	})
	return trace.String()
}

func (s *search) visit(st *state, departures int) {
	if st.outOfBounds() {
		s.bounded++
		return
	}
	key := s.hasher.hash(st)
	before, known := s.visited[key]
	explored := known && before >= departures
	if explored || len(s.visited) >= s.limit {
		return
	}
	s.visited[key] = departures
	for i, m := range st.ordinaryMoves() {
		switch {
		case i == 0 || departures == anyOrder:
			s.follow(st, m, departures)
		case departures > 0:
			s.follow(st, m, departures-1)
		}
	}
	for _, m := range st.events() {
		s.follow(st, m, departures)
	}
}

func (s *search) follow(st *state, m move, departures int) {
	s.path = append(s.path, m)
	s.visit(s.after(st, m), departures)
	s.path = s.path[:len(s.path)-1]
}

// after returns the state that a move leads to. It does not modify st.
func (s *search) after(st *state, m move) *state {
	next := st.fork()
	actors := []*node{next.node(m.node)}
	if m.kind == connecting {
		actors = append(actors, next.node(m.peer))
	}
	for _, n := range actors {
		n.core = deepCopy(n.core)
	}
	next.perform(m)
	for _, n := range actors {
		next.followUp(n)
		next.coreHashes[n.id] = s.hasher.hash(n.core)
	}
	return next
}

// fork copies everything except the cores. The harness only appends to logs and inboxes, so the copies may share
// their backing arrays.
func (st *state) fork() *state {
	next := *st
	next.ledger = st.ledger.clone()
	next.nodes = nil
	for _, original := range st.nodes {
		n := *original
		n.oldDisks = slices.Clip(n.oldDisks)
		n.disk.log = slices.Clip(n.disk.log)
		for i := range n.ends {
			n.ends[i].inbox = slices.Clip(n.ends[i].inbox)
		}
		next.nodes = append(next.nodes, &n)
	}
	return &next
}

// followUp does all the work that a node has, except finishing a write to the log, which is a move of its own.
func (st *state) followUp(n *node) {
	for busy := n.up(); busy; {
		busy = st.takeJob(n) || st.stepChunk(n) || st.fetch(n) || st.deliver(n)
		for _, peer := range st.nodes {
			busy = st.send(n, peer) || busy
		}
	}
}

func (st *state) outOfBounds() bool {
	for _, n := range st.nodes {
		tooManyAttempts := n.up() && n.core.Progress().SyncAttempt > maxSyncAttempt
		if n.disk.epochs.Accepted > maxEpoch || tooManyAttempts {
			return true
		}
		for _, e := range n.ends {
			if len(e.inbox) > maxInbox {
				return true
			}
		}
	}
	return false
}
