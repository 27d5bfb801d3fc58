package main

import (
	"runtime/debug"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/tree"
)

// rejoin starts a stopped node, waits until it is ready, and checks its number of znodes.
func (t *trial) rejoin(node, znodes int) {
	t.startNode(node)
	t.check(t.running[node].Ready(t.ctx))
	expect(t, "the znodes after a restart", t.running[node].Status().Znodes, znodes)
}

// catchUp stops a follower, calls missedWrites, and times how long the follower takes to restart and catch up. The
// leader must synchronise it in the given mode, which is DIFF or SNAP.
func (t *trial) catchUp(mode, unit string, missedWrites func()) {
	t.awaitApplied()
	t.check(t.stopNode(t.follower))
	missedWrites()
	t.time(mode, unit, t.size, func() { t.rejoin(t.follower, t.znodes()) })
	expect(t, "the sync mode", t.running[t.follower].Status().LastSync, mode)
}

func catchUpByDiff(t *trial) {
	t.catchUp("DIFF", "write", func() {
		t.createRoot()
		value := randomValue(valueSize)
		pipeline(t, t.size, window, func(i int) *client.Pending[string] {
			return t.admin.CreateAsync(t.ctx, flat(i), value)
		}, ignore)
	})
}

func catchUpBySnap(t *trial) {
	t.catchUp("SNAP", "znode", func() {
		t.populate(flat)
		// Force three snapshots. A follower that had missed fewer might get records from the log, and no snapshot.
		for range 3 {
			before := t.newestSnapshot()
			pipeline(t, t.scaled(t.snapshotEvery), window, func(int) *client.Pending[tree.Stat] {
				return t.admin.SetAsync(t.ctx, root, nil, tree.AnyVersion)
			}, ignore)
			t.await(func() bool {
				_, err := t.admin.Set(t.ctx, root, nil, tree.AnyVersion)
				t.check(err)
				return t.newestSnapshot() != before
			})
		}
	})
}

func sessions(t *trial) {
	const callers = 256
	count := func() int { return t.running[t.leader].Status().Sessions }
	before := count()
	clients := make([]*client.Client, t.size)
	forEach := func(f func(i int)) {
		t.parallel(callers, func(caller int) {
			for i := caller; i < t.size; i += callers {
				f(i)
			}
		})
		t.check(t.admin.Sync(t.ctx))
	}
	defer func() {
		for _, c := range clients {
			if c != nil {
				_ = c.Close() // a client is still open only after a failure, which has been reported
			}
		}
	}()
	t.time("open", "session", t.size, func() {
		forEach(func(i int) { clients[i] = t.connect(i % len(t.running)) })
	})
	t.report("CPU when idle", "µs/s/session", t.idleCores()*1e6/float64(t.size))
	expect(t, "the sessions", count(), before+t.size)
	t.time("close", "session", t.size, func() { forEach(func(i int) { t.check(clients[i].Close()) }) })
	expect(t, "the sessions left", count(), before)
}

func idle(t *trial) {
	t.populate(flat)
	t.report("CPU of three nodes", "% of a core", 100*t.idleCores())
	t.check(t.admin.Sync(t.ctx))
}

// idleCores returns the process's mean CPU use, in cores, over a third of the default session timeout.
func (t *trial) idleCores() float64 {
	const period = client.DefaultSessionTimeout / 3
	debug.FreeOSMemory()                   // otherwise the runtime would do this during the measurement
	t.check(rig.Sleep(t.ctx, time.Second)) // lets the logs prepare their next segments
	return cpuOf(func() { t.check(rig.Sleep(t.ctx, period)) }).Seconds() / period.Seconds()
}
