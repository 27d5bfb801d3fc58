package core_test

// The explorer takes random steps of the harness, with no notion of time. A run has a fault phase, with random
// faults and forced election results, and then a recovery phase, in which the ensemble must commit again. The
// explorer runs no real log, tree or sessions, so it tries far more elections per second than the simulator.

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zab/core"
)

const (
	defaultSeeds    = 200
	faultPhaseSteps = 6000
)

var (
	firstSeed  = flag.Int("from", 0, "the explorer's first seed")
	seedCount  = flag.Int("seeds", defaultSeeds, "how many seeds the explorer runs")
	replaySeed = flag.Int("replay", -1, "the explorer runs this one seed, with a trace")
)

// coverage counts the situations that the runs reached, so that the test fails if it never reaches one of them.
type coverage struct {
	Epochs, Changes, SnapshotsInstalled int
	Wipes, WipesDuringChange, OldDisks  int
	Recoveries, RecoveriesWithNodesDown int
	RecoveriesWithConnectionsCut        int
}

func TestExplore(t *testing.T) {
	var reached coverage
	if *replaySeed >= 0 {
		require.NoError(t, explore(*replaySeed, &reached, &tracer{out: os.Stdout}))
		return
	}
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if err := explore(seed, &reached, nil); err != nil {
			t.Fatalf("seed %d: %v\nTo see its trace: go test ./internal/zab/core -run Explore -replay %d",
				seed, err, seed)
		}
	}
	counts := fmt.Sprintf("%+v", reached)
	t.Logf("%d seeds: %s", *seedCount, counts)
	if *seedCount >= defaultSeeds {
		assert.NotContains(t, counts, ":0", "the explorer never reached something")
	}
}

// An explorer is the state of one run, which is completely determined by its seed.
type explorer struct {
	*cluster
	random  *rand.Rand
	reached *coverage

	step      int
	faults    []fault // the faults that this run may inject
	faultRate float64
	forcing   bool // whether it forces election results
	// A node takes no step before its pausedUntil. A connection carries nothing before its blockedUntil, which is
	// indexed by sender and receiver.
	pausedUntil  [maxID + 1]int
	blockedUntil [maxID + 1][maxID + 1]int
}

func explore(seed int, reached *coverage, trace *tracer) error {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	voters := pick(random, 1, 2, 3, 3, 3, 4, 5)
	e := &explorer{
		cluster:   newCluster(min(voters+random.IntN(3), maxID), voters),
		random:    random,
		reached:   reached,
		faults:    someFaults(random),
		faultRate: pick(random, 0.001, 0.003, 0.01),
		forcing:   pick(random, true, true, false),
	}
	e.trace = trace
	e.dynamic = pick(random, true, true, false)
	e.limits = core.Limits{
		Counter:     pick[uint32](random, 4, 1000, 1000),
		BatchBytes:  pick(random, 1, 1000),
		WindowBytes: pick(random, 100, 1<<20),
		CacheBytes:  pick(random, 0, 1<<20),
	}
	return firstViolation(func() {
		e.startAll()
		if e.oneIn(2) { // otherwise the faults hit the bootstrap too
			e.bringUp()
		}
		for e.step = range faultPhaseSteps {
			e.faultPhaseStep()
		}
		reached.Epochs += len(e.ledger.leaders)
		if e.ledger.membership.Version > core.FirstVersion {
			reached.Changes++
		}
		e.checkRecovery()
	})
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func (e *explorer) oneIn(n int) bool { return e.random.IntN(n) == 0 }

func (e *explorer) anyNode() *node { return pick(e.random, e.nodes...) }

func (e *explorer) paused(n *node) bool { return e.step < e.pausedUntil[n.id] }

func (e *explorer) blocked(from, to *node) bool { return e.step < e.blockedUntil[from.id][to.id] }

func (e *explorer) faultPhaseStep() {
	n := e.anyNode()
	switch {
	case !n.up():
		if e.oneIn(30) {
			e.start(n)
		}
	case e.forcing && e.oneIn(150):
		e.forceElection(n)
		other := e.anyNode()
		if other != n && other.up() && e.oneIn(2) {
			e.forceElection(other)
		}
	case len(e.faults) > 0 && e.random.Float64() < e.faultRateAt(n):
		inject := pick(e.random, e.faults...)
		inject(e, n)
	case !e.paused(n):
		e.ordinaryStep(n)
	}
}

// faultRateAt returns a higher rate during a change of leader or of membership, where bugs are most likely.
func (e *explorer) faultRateAt(n *node) float64 {
	nodeState := core.NodeStateOf(n.core)
	takingOver := nodeState.Role == core.Leading && !nodeState.Established
	if takingOver || n.membership().Zxid > n.core.Progress().Committed {
		return 4 * e.faultRate
	}
	return e.faultRate
}

func (e *explorer) ordinaryStep(n *node) {
	percent := e.random.IntN(100)
	switch {
	case percent < 55:
		for _, peer := range e.nodes {
			if peer != n && !e.blocked(peer, n) && !e.oneIn(3) {
				e.hearFrom(n, peer)
			}
		}
	case percent < 75:
		e.finishJob(n)
		if e.takeJob(n) && e.oneIn(2) {
			e.finishJob(n)
		}
	case percent < 91:
		if n.chunk != nil && n.chunk.Last {
			e.reached.SnapshotsInstalled++
		}
		e.stepChunk(n)
		e.deliver(n)
		e.fetch(n)
	case percent < 95:
		e.tick(n)
	case percent < 97:
		e.propose(n, fmt.Sprint("w", e.step))
	case percent < 99:
		e.askBarrier(n)
	case e.oneIn(3):
		e.takeSnapshot(n, e.oneIn(2))
	}
}

// hearFrom lets n receive a few messages from a peer. It may also close their connection if it is broken, or make
// one if there is none.
func (e *explorer) hearFrom(n, peer *node) {
	if !e.paused(peer) {
		e.send(peer, n)
	}
	for range 1 + e.random.IntN(6) {
		e.receive(n, peer)
	}
	end := &n.ends[peer.id]
	if end.broken && e.oneIn(8) {
		e.hangUp(n, peer)
	} else if !end.open && peer.up() && !e.paused(peer) && !e.blocked(n, peer) {
		e.connect(n, peer)
	}
}

// forceElection imposes the worst result that an election could have: an arbitrary node wins, and arbitrary others
// follow it. Only discovery is then left to keep the ensemble safe.
func (e *explorer) forceElection(winner *node) {
	e.forceLeading(winner)
	if !winner.isLeader() {
		return
	}
	for _, n := range e.nodes {
		if n.ends[winner.id].works() && !e.oneIn(3) {
			e.forceFollowing(n, winner)
		}
	}
}
