package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/rig"
)

const trialTimeout = 2 * time.Minute

// A trial is one feature at one size through one interface, on an ensemble of its own.
// As in a test, a failed check ends the calling goroutine.
type trial struct {
	settings
	setup
	via  string
	size int
	dir  string
	ctx  context.Context
	fail context.CancelCauseFunc

	configs          []embed.Config
	running          []*embed.Node
	leader, follower int // indexes into configs and running
	options          []client.Option
	dialOptions      []client.Option
	flags            []string // the command's equivalent of options and dialOptions

	// admin is an in-process client on the leader, which prepares the tree and verifies the results. user is the
	// client whose calls are timed, except in a trial of the command.
	admin, user *client.Client
	figures     []figure
}

// A figure is a cost: less is better.
type figure struct {
	name, unit string
	cost       float64
}

func (s settings) try(ctx context.Context, f feature, via string, size int) ([]figure, error) {
	debug.FreeOSMemory() // release the previous trial's memory
	dir, err := os.MkdirTemp(s.work, f.name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("the trial took over %v", trialTimeout))
	defer cancel()
	t := &trial{settings: s, setup: f.setup, via: via, size: size, dir: dir}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.start()
		f.run(t)
	}()
	<-done
	return t.figures, errors.Join(context.Cause(t.ctx), t.stop(), os.RemoveAll(dir))
}

func (t *trial) check(err error) {
	if err != nil {
		t.fail(err)
		runtime.Goexit()
	}
}

func expect[T comparable](t *trial, what string, got, want T) {
	if got != want {
		t.check(fmt.Errorf("%s: got %v, want %v", what, got, want))
	}
}

func (t *trial) parallel(n int, f func(i int)) {
	_ = harness.Parallel(n, func(i int) error {
		f(i) // a failure cancels t.ctx
		return nil
	})
	t.check(t.ctx.Err())
}

func (t *trial) await(done func() bool) {
	for !done() {
		t.check(rig.Sleep(t.ctx, time.Millisecond))
	}
}

func (t *trial) report(name, unit string, cost float64) {
	t.figures = append(t.figures, figure{name, unit, cost})
}

func (t *trial) reportTime(name, unit string, units int, d time.Duration) {
	t.report(name, "µs/"+unit, d.Seconds()*1e6/float64(units))
}

// time runs f, which does the given number of units of work, and reports the time per unit.
func (t *trial) time(name, unit string, units int, f func()) {
	began := time.Now()
	f()
	t.reportTime(name, unit, units, time.Since(began))
}

// pipeline makes n calls with at most window of them in flight, and passes their results to onResult in order.
func pipeline[T any](t *trial, n, window int, call func(i int) *client.Pending[T], onResult func(T)) {
	pending := make([]*client.Pending[T], window)
	for i := range n + window {
		slot := &pending[i%window]
		if i >= window {
			result, err := (*slot).Wait(t.ctx)
			t.check(err)
			onResult(result)
		}
		if i < n {
			*slot = call(i)
		}
	}
}

func ignore[T any](T) {}

func (t *trial) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, t.program, append(args, t.flags...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// zooid runs the command, and returns what it printed.
func (t *trial) zooid(input []byte, args ...string) []byte {
	cmd := t.command(args...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if err != nil {
		t.check(fmt.Errorf("zooid %s: %w", args[0], err))
	}
	return output
}
