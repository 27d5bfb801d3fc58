package embed_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/tree"
)

// A register is the model of one znode. Its version counts the writes, so a write that is lost or applied twice gives
// a history that has no linearization.
type register struct {
	value   string
	version int32
}

type registerCall struct {
	write  bool
	value  string
	expect int32
}

type registerReply struct {
	register
	refused, unknown bool
}

var registerModel = porcupine.Model{
	Init: func() any { return register{} },
	Step: func(state, input, output any) (bool, any) {
		now, call, reply := state.(register), input.(registerCall), output.(registerReply)
		switch {
		case !call.write:
			return reply.register == now, now
		case call.expect != tree.AnyVersion && call.expect != now.version:
			return reply.refused || reply.unknown, now
		default:
			next := register{call.value, now.version + 1}
			return reply.unknown || !reply.refused && reply.version == next.version, next
		}
	},
}

// A historyRecorder records the calls on one register. Its clock is a counter, because on fake time many events have
// the same timestamp.
type historyRecorder struct {
	t     *testing.T
	clock atomic.Int64
	mu    sync.Mutex
	calls []porcupine.Operation
}

// perform makes and records one call. It returns the version in the reply, or 0 if there is none.
func (r *historyRecorder) perform(c *client.Client, call registerCall) (version int32) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	op := porcupine.Operation{Input: call, Call: r.clock.Add(1)}
	var data []byte
	var stat tree.Stat
	var err error
	if call.write {
		stat, err = c.Set(ctx, "/register", []byte(call.value), call.expect)
	} else {
		data, stat, err = c.Get(ctx, "/register", client.Linearizable)
	}
	reply := registerReply{
		register: register{string(data), stat.Version},
		refused:  errors.Is(err, client.ErrBadVersion),
		unknown:  errors.Is(err, client.ErrOutcomeUnknown),
	}
	op.Output = reply
	op.Return = r.clock.Add(1)
	if reply.unknown {
		op.Return = math.MaxInt64 // the write may take effect at any later time, even after every other call
	} else if err != nil && !reply.refused {
		retryable := errors.Is(err, client.ErrSuspended) || errors.Is(err, client.ErrConnectionLost)
		assert.True(r.t, retryable || c.State().Final(), err)
		return 0 // the call had no effect, so it is not recorded
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, op)
	return stat.Version
}

// work makes random calls through the node that is currently in slot, until ctx ends.
func (r *historyRecorder) work(ctx context.Context, slot *atomic.Pointer[embed.Node], random *rand.Rand) {
	var c *client.Client
	var version int32
	for ; ctx.Err() == nil; time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond) {
		if c == nil || c.State().Final() {
			c, _ = slot.Load().Connect(ctx, client.WithSessionTimeout(2*time.Second))
			continue
		}
		version = r.perform(c, registerCall{
			write:  random.IntN(2) == 0,
			value:  fmt.Sprint(random.Uint64()),
			expect: []int32{tree.AnyVersion, version}[random.IntN(2)],
		})
	}
}

func TestConcurrentHistoriesAreLinearizableUnderFaults(t *testing.T) {
	seeds := uint64(12)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		var history []porcupine.Operation
		synctest.Test(t, func(t *testing.T) { history = recordHistory(t, seed) })
		require.Greater(t, len(history), 200)
		require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(registerModel, history, 0), "seed %d", seed)

		// The check must be able to fail: pretend that the first write ran twice.
		for i, op := range history {
			reply := op.Output.(registerReply)
			if op.Input.(registerCall).write && reply.version == 1 {
				history[i].Output = registerReply{register: register{version: 2}}
				require.False(t, porcupine.CheckOperations(registerModel, history[:i+1]), "seed %d", seed)
				break
			}
		}
	}
}

func recordHistory(t *testing.T, seed uint64) []porcupine.Operation {
	random := rand.New(rand.NewPCG(seed, 0))
	size := 3 + 2*int(seed%2)
	cluster := embedtest.NewCluster(t, size, embedtest.WithConfig(func(c *embed.Config) { c.SnapshotEvery = 40 }))
	cluster.Delay(5 * time.Millisecond)
	_, err := cluster.Connect(1).Create(t.Context(), "/register", nil)
	require.NoError(t, err)

	r := &historyRecorder{t: t}
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	slots := make([]atomic.Pointer[embed.Node], size)
	for i := range slots {
		slots[i].Store(cluster.Node(i + 1))
		workers.Go(func() { r.work(ctx, &slots[i], rand.New(rand.NewPCG(seed, uint64(i+1)))) })
	}
	pause := func() { time.Sleep(time.Duration(random.IntN(2500)) * time.Millisecond) }
	restart := func(id int) {
		cluster.Restart(id)
		slots[id-1].Store(cluster.Node(id))
	}
	for range 8 {
		victim, other := cluster.Leader(), 1+random.IntN(size)
		if random.IntN(3) == 0 {
			victim = 1 + random.IntN(size)
		}
		pause()
		switch random.IntN(5) {
		case 0:
			cluster.Crash(victim)
			pause()
			restart(victim)
		case 1:
			for id := 1; id <= size; id++ {
				restart(id)
			}
		case 2:
			cluster.Pause(victim)
			pause()
			cluster.Resume(victim)
		case 3:
			cluster.Block(victim, victim%size+1)
			cluster.Block(other, other%size+1)
			pause()
		default:
			cluster.Isolate(victim, other)
			pause()
		}
		cluster.Heal()
	}
	cluster.Settle()
	stop()
	workers.Wait()
	for id := 1; id <= size; id++ {
		r.perform(cluster.Connect(id), registerCall{})
	}
	return r.calls
}
