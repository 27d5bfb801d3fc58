package sim

import (
	"time"

	"github.com/zooid/zooid/internal/zab/core"
)

// A plan is what a seed decides before the run starts. Runs differ in kind, not
// only in timing, so that each is extreme in some way.
type plan struct {
	voters, observers, clients int // at first
	dynamic                    bool
	restored                   bool // the ensemble starts from a backup
	startsWithin               time.Duration
	// wildcards is the chance that a node binds a wildcard, and upgrades that it starts with a newer release.
	wildcards, upgrades float64

	limits        core.Limits
	segmentSize   int64
	snapshotEvery int
	padding       int // the most that a value is padded by

	latency, diskTime, cpuTime time.Duration
	thinkTime, clientLatency   time.Duration

	stormLasts, faultEvery time.Duration
	faults                 []fault
	// ambush is the chance that a step of recovery is followed by a second fault.
	ambush float64
}

func (w *world) drawPlan() plan {
	const ms = time.Millisecond
	p := plan{
		voters:    pick(w, 1, 3, 3, 3, 3, 3, 5, 5),
		observers: pick(w, 0, 0, 0, 1, 1, 2),
		dynamic:   w.chance(0.5),
		clients:   2 + w.rand.IntN(4),
		limits: core.Limits{
			Counter:     pick[uint32](w, 40, 200, core.DefaultLimits().Counter, core.DefaultLimits().Counter),
			BatchBytes:  pick(w, 300, 2000, 1<<16),
			WindowBytes: pick(w, 1000, 8000, 1<<20),
			CacheBytes:  pick(w, 0, 4000, 1<<20),
			ListenTicks: uint64(listenTime / core.TickInterval),
			PinBytes:    pick[int64](w, 0, 1<<30),
		},
		segmentSize:   pick[int64](w, 2<<10, 8<<10, 64<<10),
		snapshotEvery: pick(w, 30, 100, 300, 1<<20),
		padding:       pick(w, 0, 0, 100, 1000),
		latency:       pick(w, ms/10, ms/10, ms, 5*ms),
		diskTime:      pick(w, ms/10, ms, 4*ms),
		cpuTime:       pick(w, ms/50, ms/2),
		stormLasts:    w.between(3*time.Second, 6*time.Second),
		faultEvery:    pick(w, 150*ms, 400*ms, 700*ms),
		ambush:        pick(w, 0, 0.02, 0.1),
	}
	p.restored = w.chance(0.15)
	p.startsWithin = 100 * ms
	if p.restored {
		p.startsWithin = pick(w, 100*ms, 1500*ms)
		p.stormLasts += time.Second
	}
	if p.voters == 1 && w.chance(0.8) {
		p.limits.ListenTicks = 0 // or else it would sit out most of the run
	}
	p.wildcards = pick(w, 0, 0, 0.5, 1)
	p.upgrades = pick(w, 0, 0.5)
	p.thinkTime = time.Duration(p.clients) * pick(w, 10*ms, 20*ms)
	p.clientLatency = pick(w, ms/10, ms, 10*ms)
	for len(p.faults) < 3 {
		for f := range faultKinds {
			if w.chance(0.5) {
				p.faults = append(p.faults, f)
			}
			// These are often impossible, so they are tried more often.
			if (f == bitFlip || f == rollBack || f == reseat || f == wipe) && w.chance(0.25) {
				p.faults = append(p.faults, f, f, f)
			}
		}
	}
	return p
}
