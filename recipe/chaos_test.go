package recipe_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
)

var (
	seeds     = flag.Int("seeds", defaultSeeds, "how many runs each chaos test makes")
	firstSeed = flag.Int("first-seed", 0, "the seed of each chaos test's first run")
)

const (
	defaultSeeds = 12
	chaosNodes   = 3
	chaosRounds  = 3
	chaosTimeout = time.Second
)

func TestChaosBreaksNoPromise(t *testing.T) {
	seen := runChaos(t, false)
	require.Positive(t, seen.holds.Load())
	require.Positive(t, seen.items.Load())
}

func TestChaosWithPausesAppliesNoWriteOfAFormerHolder(t *testing.T) {
	seen := runChaos(t, true)
	if *seeds >= defaultSeeds { // a few runs may have none
		require.Positive(t, seen.unawareWrites.Load(), "no holder was deposed without knowing")
	}
}

// A census shows that the runs have reached what they are for.
type census struct {
	holds, lostHolds, items, unknownOutcomes atomic.Int64
	// A late write is one begun after a successor had. An unaware one's context was live,
	// and its client too, so that only the token stopped it.
	lateWrites, unawareWrites atomic.Int64
}

// runChaos makes a run for each seed. A seed fixes the faults and the work, but not how
// goroutines are scheduled, so a failure may take some runs to show again.
func runChaos(t *testing.T, pauses bool) *census {
	seen, name := new(census), t.Name()
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("to try again: go test ./recipe -run %s -first-seed %d -seeds 1 -count 100", name, seed)
					}
				})
				synctest.Test(t, func(t *testing.T) { newChaos(t, seed, pauses, seen).run() })
			})
		}
	})
	t.Logf("%d holds, %d of them lost; %d items; %d unknown outcomes; %d late writes refused, %d of them unaware",
		seen.holds.Load(), seen.lostHolds.Load(), seen.items.Load(), seen.unknownOutcomes.Load(), seen.lateWrites.Load(), seen.unawareWrites.Load())
	return seen
}

// A chaos is one run.
type chaos struct {
	t       *testing.T
	random  *rand.Rand
	cluster *embedtest.Cluster
	pauses  bool
	ledger  *ledger
	// scribe is a session that outlives every fault.
	scribe    *client.Client
	processes []*process
	down      map[int]bool
	working   sync.WaitGroup
}

// A process is one session after another, on a node or dialled to it.
type process struct {
	node    int
	dialled bool
	timeout time.Duration
	c       *client.Client
	// thaw, if set, is closed at the end of a pause of the process's node.
	thaw atomic.Pointer[chan struct{}]
}

func newChaos(t *testing.T, seed int, pauses bool, seen *census) *chaos {
	cluster := embedtest.NewCluster(t, chaosNodes, quiet())
	return &chaos{
		t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), cluster: cluster, pauses: pauses, down: map[int]bool{},
		ledger: newLedger(t, seen, pauses), scribe: cluster.Dial(1, client.WithSessionTimeout(time.Minute)),
		processes: []*process{ // first one in each node
			{node: 1, timeout: chaosTimeout}, {node: 2, timeout: chaosTimeout}, {node: 3, timeout: chaosTimeout},
			{node: 2, timeout: chaosTimeout, dialled: true},
			// Whatever this one leaves behind, no expiry will hide.
			{node: 3, timeout: 30 * time.Second, dialled: true},
		},
	}
}

func (x *chaos) run() {
	create(x.t, x.t.Context(), x.scribe, journal, "")
	ctx, stop := context.WithCancel(x.t.Context())
	defer stop()
	// With writes that take time, faults catch some on their way.
	x.cluster.Delay(between(x.random, time.Millisecond, 20*time.Millisecond))
	mustFreeze := x.pauses
	for range chaosRounds {
		x.revive(ctx)
		time.Sleep(between(x.random, 0, 300*time.Millisecond))
		if victim := x.processes[x.random.IntN(chaosNodes+1)]; x.random.IntN(4) == 0 && victim.c.State().Live() {
			x.cluster.Expire(victim.c)
		}
		if mustFreeze {
			mustFreeze = !x.freezeAHolder()
		}
		for range 1 + x.random.IntN(3) {
			x.inflict()
			time.Sleep(between(x.random, 0, chaosTimeout*3/4))
		}
		if x.random.IntN(2) == 0 { // long enough for an expiry
			time.Sleep(chaosTimeout)
		}
		x.mend()
	}
	stop()
	x.working.Wait()
	time.Sleep(2 * chaosTimeout) // for the sessions of the dead to expire
	x.cluster.Settle()
	x.ledger.audit(x.scribe)
	synctest.Wait()
	for id := 1; id <= chaosNodes; id++ {
		require.Zero(x.t, x.cluster.Node(id).Status().Watches, "watches are left on node %d", id)
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// revive gives a session and work to each process that has none.
func (x *chaos) revive(ctx context.Context) {
	for _, p := range x.processes {
		switch timeout := client.WithSessionTimeout(p.timeout); {
		case p.c != nil && !p.c.State().Final():
			continue
		case p.dialled:
			p.c = x.cluster.Dial(p.node, timeout)
		default:
			p.c = x.cluster.Connect(p.node, timeout)
		}
		for _, job := range jobs() {
			w := newWorker(x, p)
			x.working.Go(func() { w.repeat(ctx, job) })
		}
	}
}

func (x *chaos) inflict() {
	id, visitor := 1+x.random.IntN(chaosNodes), x.processes[chaosNodes+x.random.IntN(2)].c
	if x.pauses && x.random.IntN(3) == 0 && !x.down[id] {
		x.pause(x.processes[id-1])
		return
	}
	switch x.random.IntN(7) {
	case 0, 1:
		x.cluster.Isolate(id)
	case 2:
		x.cluster.Block(id, id%chaosNodes+1)
	case 3:
		if !x.down[id] {
			x.cluster.Crash(id)
			x.down[id] = true
		}
	case 4:
		x.cluster.IsolateClient(visitor)
	case 5:
		x.cluster.Disconnect(visitor)
	case 6: // a break so short that the session need not be suspended
		x.cluster.Disconnect(visitor)
		x.cluster.Heal()
	}
}

// pause stops a node, and the holders in its process just before their writes.
func (x *chaos) pause(p *process) {
	x.cluster.Pause(p.node)
	p.thaw.CompareAndSwap(nil, new(make(chan struct{})))
}

// freezeAHolder pauses one for long enough to be deposed, if there is any in a node.
func (x *chaos) freezeAHolder() bool {
	for _, p := range x.processes[:chaosNodes] {
		if x.ledger.holdsAlone(p) {
			x.pause(p)
			time.Sleep(2 * chaosTimeout)
			return true
		}
	}
	return false
}

func (x *chaos) mend() {
	for _, p := range x.processes {
		if thaw := p.thaw.Swap(nil); thaw != nil {
			close(*thaw)
		}
	}
	synctest.Wait() // the holders wake before their nodes do
	x.cluster.Heal()
	for id := 1; id <= chaosNodes; id++ {
		if x.down[id] {
			x.cluster.Restart(id)
		}
		x.cluster.Resume(id)
	}
	clear(x.down)
	x.cluster.Settle()
}
