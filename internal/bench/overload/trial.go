package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/bench/raw"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

// A trial is one scenario on an ensemble of its own.
type trial struct {
	*options
	scenario
	*ensemble.Ensemble
	target    *ensemble.Server // serves both the overload and the healthy client
	slow      *ensemble.Server // the follower with the slow disk, if any
	neighbour *raw.Session     // the session that the scenario's preparation has opened, if any
	connSet

	healthyClient      healthyClient
	targetMB, othersMB float64 // the peak resident memory of the target, and of the other servers
	diskMB             float64 // the peak disk use of any server
	elections          int
	outcome            string
}

func (t *trial) run(ctx context.Context, zooid ensemble.Command, work string) (err error) {
	dir, err := os.MkdirTemp(work, t.name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// Cancelling ctx kills the servers, which unblocks every call that is waiting on a socket.
	timedOut := fmt.Errorf("the scenario exceeded its time limit of %v", t.maxTime)
	ctx, cancel := context.WithTimeoutCause(ctx, t.maxTime, timedOut)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cfg := ensemble.Config{Command: zooid, Size: 3, Dir: dir, HTTP: true, Settings: t.settings}
	if t.Ensemble, err = ensemble.Start(ctx, cfg); err != nil {
		return err
	}
	defer t.Stop()
	defer t.closeAll()
	err = t.assignRoles(ctx)
	if err == nil {
		stop := every(ctx, 50*time.Millisecond, func() {
			if err := t.checkUsage(); err != nil {
				abort(err)
			}
		})
		err = t.measure(ctx)
		stop()
	}
	if err = cmp.Or(context.Cause(ctx), err, t.checkUsage()); err != nil {
		return fmt.Errorf("%w\n%s", err, t.Logs())
	}
	return nil
}

// assignRoles chooses the target server and, if the scenario needs one, restarts a follower on a slow disk.
func (t *trial) assignRoles(ctx context.Context) error {
	leader, followers, err := t.Roles(ctx)
	if err != nil {
		return err
	}
	t.target = leader
	if t.onFollower {
		t.target = followers[0]
	}
	if t.slowDisk {
		t.slow = followers[1]
		if err := restartOnSlowDisk(ctx, t.slow); err != nil {
			return err
		}
		_, _, err = t.Roles(ctx)
	}
	return err
}

func (t *trial) measure(ctx context.Context) error {
	if t.prepare != nil {
		if err := t.prepare(ctx, t); err != nil {
			return err
		}
	}
	before, err := rig.Metrics(ctx, t.target)
	if err != nil {
		return err
	}
	stop, err := t.healthyClient.start(ctx, t.target.Addr)
	if err != nil {
		return err
	}
	t.outcome, err = t.load(ctx, t)
	err = errors.Join(err, rig.Sleep(ctx, time.Second), stop()) // the client may be suspended just after the load
	after, metricsErr := rig.Metrics(ctx, t.target)
	if metricsErr != nil {
		return errors.Join(err, metricsErr)
	}
	t.elections = int(after["zooid_epoch"] - before["zooid_epoch"])
	if t.elections > 0 {
		err = errors.Join(err, errors.New("the leader was lost"))
	}
	return err
}

// checkUsage records the servers' peak memory and disk use, and returns an error if either exceeds its cap.
func (t *trial) checkUsage() error {
	limit := min(t.maxMB, cmp.Or(t.promisedMB, t.maxMB))
	for _, s := range t.Servers {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process().Pid))
		if err != nil {
			return fmt.Errorf("the server at %s has ended: %w", s.Addr, err)
		}
		peak := rig.ParseFigures(status)["VmHWM:"] * 1024 / rig.MB
		if s == t.target {
			t.targetMB = max(t.targetMB, peak)
		} else {
			t.othersMB = max(t.othersMB, peak)
		}
		if peak > limit {
			return fmt.Errorf("the server at %s exceeded the cap of %.0f MB of memory", s.Addr, limit)
		}
		t.diskMB = max(t.diskMB, rig.DiskUse(s)/rig.MB)
		if t.diskMB > t.maxDiskMB {
			return fmt.Errorf("the server at %s exceeded the cap of %.0f MB of disk", s.Addr, t.maxDiskMB)
		}
	}
	return nil
}

func (t *trial) row() []string {
	return []string{
		fmt.Sprintf("`%s`", t.name), fmt.Sprintf("%.0f, %.0f", t.targetMB, t.othersMB), fmt.Sprintf("%.0f", t.diskMB),
		t.healthyClient.reads.String(), t.healthyClient.writes.String(), strconv.FormatBool(t.healthyClient.suspended),
		strconv.Itoa(t.elections), t.outcome,
	}
}

// every calls f at intervals, until ctx ends or the returned function is called. That function waits for a running
// call of f to return.
func every(ctx context.Context, interval time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for rig.Sleep(ctx, interval) == nil {
			f()
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}
