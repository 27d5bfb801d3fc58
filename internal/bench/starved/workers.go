package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"
)

// pieceOfWork is how long a worker computes between two checks of its context.
const pieceOfWork = 100 * time.Microsecond

// A check says which context the workers check. All the workers of a round check the same kind, because checking the
// lock's own context would cancel its children, and hide a timer that is late.
type check string

const (
	checkLock       check = "the lock's context"
	checkChild      check = "a child"
	checkFreshChild check = "a new child each time"
)

type workerKey struct{}

// work keeps the process busy for twice the session timeout, even after held has ended. It returns the latest time after
// which a worker found its context live.
func (s settings) work(held context.Context, kind check) time.Time {
	busyFor := 2 * s.Timeout
	end := time.Now().Add(busyFor)
	// These timers stand for the host's own, which compete with a lease's timers for the scheduler.
	for range int(busyFor.Seconds()) * s.TimersPerSecond {
		time.AfterFunc(rand.N(busyFor), func() {})
	}
	lastLive := make([]time.Time, s.WorkersPerCore*runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for i := range lastLive {
		isLive, cancel := kind.checker(context.WithValue(held, workerKey{}, i))
		defer cancel()
		workers.Go(func() { lastLive[i] = compute(end, isLive) })
	}
	workers.Wait()
	return slices.MaxFunc(lastLive, time.Time.Compare)
}

// checker returns the function with which one worker checks ctx.
func (kind check) checker(ctx context.Context) (isLive func() bool, cancel context.CancelFunc) {
	switch kind {
	case checkChild:
		child, cancel := context.WithTimeout(ctx, time.Hour)
		return func() bool { return child.Err() == nil }, cancel
	case checkFreshChild:
		return func() bool {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			return child.Err() == nil
		}, func() {}
	default:
		return func() bool { return ctx.Err() == nil }, func() {}
	}
}

// compute spins until end. It reads the clock before each check, so a preemption cannot make the result too late.
func compute(end time.Time, isLive func() bool) (lastLive time.Time) {
	for now := time.Now(); now.Before(end); now = time.Now() {
		if isLive() {
			lastLive = now
		}
		for time.Since(now) < pieceOfWork {
			continue
		}
	}
	return lastLive
}
