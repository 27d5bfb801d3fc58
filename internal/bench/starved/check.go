package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

// A report describes one hold of the lock. A process prints it on acquiring, and again with Scenario set if it has run a
// round. Its times come from the wall clock, which the processes share.
type report struct {
	Node     int
	Token    int64
	Acquired time.Time
	Scenario *scenario
	LastLive time.Time // the latest time after which a worker found its context live
	Lost     bool      // whether the lease ended before the holder released the lock
}

// A history collects the reports of all the processes.
type history struct{ holds, rounds []report }

// runCheck runs the processes for the given number of rounds, and prints and judges the outcome.
func runCheck(ctx context.Context, s settings, rounds int) (err error) {
	s.Dir, err = os.MkdirTemp(s.Dir, "zooid-starved-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.Dir)) }()
	ports, err := ensemble.FreePorts(nodeCount)
	if err != nil {
		return err
	}
	s.Peers = map[int]string{}
	for i, port := range ports {
		s.Peers[i+1] = "127.0.0.1:" + strconv.Itoa(port)
	}
	h, err := collect(ctx, s, rounds)
	fmt.Print(h.table())
	return errors.Join(err, h.verdict())
}

// collect runs the processes until enough rounds have finished and have a successor.
func collect(ctx context.Context, s settings, rounds int) (h history, err error) {
	var processes sync.WaitGroup
	defer processes.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reports := make(chan report)
	for id := range s.Peers {
		own := s
		own.ID = id
		own.Dir = filepath.Join(s.Dir, strconv.Itoa(id))
		processes.Go(func() { cancel(fmt.Errorf("process %d has ended: %w", id, runProcess(ctx, own, reports))) })
	}
	patience := time.Minute + 4*s.Timeout
	for len(h.outcomes()) < rounds {
		select {
		case r := <-reports:
			h.add(r)
		case <-time.After(patience):
			return h, fmt.Errorf("no process has reported anything for %v", patience)
		case <-ctx.Done():
			return h, context.Cause(ctx)
		}
	}
	return h, nil
}

// runProcess runs one process and forwards its reports, until it fails or ctx ends. It always returns an error.
func runProcess(ctx context.Context, s settings, reports chan<- report) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "-child", string(encoded))
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	decoder := json.NewDecoder(output)
	for {
		var r report
		if err := decoder.Decode(&r); err != nil {
			return errors.Join(err, cmd.Wait())
		}
		select {
		case reports <- r:
		case <-ctx.Done():
		}
	}
}

func (h *history) add(r report) {
	if r.Scenario == nil {
		h.holds = append(h.holds, r)
	} else {
		h.rounds = append(h.rounds, r)
	}
}

// An outcome is a round whose holder has a successor.
type outcome struct {
	report
	margin time.Duration // from LastLive to the successor's start; negative if they overlapped
}

func (h *history) outcomes() (outcomes []outcome) {
	for _, round := range h.rounds {
		var next time.Time
		for _, hold := range h.holds {
			if hold.Token > round.Token && (next.IsZero() || hold.Acquired.Before(next)) {
				next = hold.Acquired
			}
		}
		if !next.IsZero() {
			outcomes = append(outcomes, outcome{round, next.Sub(round.LastLive)})
		}
	}
	return outcomes
}

func (h *history) table() string {
	var rows [][]string
	for _, o := range h.outcomes() {
		rows = append(rows, []string{
			strconv.Itoa(o.Node), string(o.Scenario.Check), yesOrNo(o.Scenario.Cut), yesOrNo(o.Lost),
			o.margin.Round(time.Millisecond).String(), yesOrNo(o.margin < 0),
		})
	}
	return rig.Table([]string{"Holder", "Workers check", "Cut off", "Lease lost", "Margin", "Overlap"}, rows)
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

// verdict returns an error if two holders overlapped, or if the run has proved nothing.
func (h *history) verdict() error {
	overlaps, losses := 0, 0
	for _, o := range h.outcomes() {
		if o.margin < 0 {
			overlaps++
		}
		if o.Lost {
			losses++
		}
	}
	switch {
	case overlaps > 0:
		return fmt.Errorf("in %d rounds, two holders' contexts were live together", overlaps)
	case losses == 0:
		return errors.New("no holder lost its lease, so nothing was tested")
	}
	return nil
}
