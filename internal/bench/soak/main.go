// Command soak runs three zooid servers under a mixed load, and kills them repeatedly. It fails if they lose a
// write, or if their use of any resource grows. From the root of the repository:
//
//	go run -C internal/bench ./soak
//
// ../README.md describes the method, and -h lists the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	// periods is the number of equal parts into which a run is divided.
	periods = 10
	// waitTimeout bounds every wait for something that must happen.
	waitTimeout = time.Minute
)

// A soak is one run.
type soak struct {
	*ensemble.Ensemble
	survivor *ensemble.Server // never killed, so that a leak has time to show
	period   time.Duration
	start    time.Time
}

func main() {
	log.SetFlags(0)
	length := flag.Duration("for", 20*time.Minute, "length of the run; in a much shorter one, warm-up looks like growth")
	dir := flag.String("dir", "", rig.DirUsage)
	flag.Parse()
	var err error
	switch {
	case runtime.GOOS != "linux":
		err = rig.ErrNotLinux
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: -h lists the flags", flag.Arg(0))
	case *length < time.Minute:
		err = errors.New("-for must be at least 1m")
	default:
		err = rig.Run(*dir, (&soak{period: *length / periods}).run)
	}
	if err != nil {
		log.Fatal("soak: ", err)
	}
}

func (s *soak) run(ctx context.Context, zooid ensemble.Command, work string) (err error) {
	s.Ensemble, err = ensemble.Start(ctx, ensemble.Config{
		Command: zooid, Size: 3, Dir: work, HTTP: true, Settings: []string{"extendedTypesEnabled=true"},
	})
	if err != nil {
		return err
	}
	defer s.Stop()
	s.survivor = s.Servers[2] // the greatest id wins a tied election, so the survivor leads about half of the time
	if err := s.measure(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, s.Logs())
	}
	return nil
}

func (s *soak) measure(ctx context.Context) error {
	load, err := newLoad(ctx, s)
	if err != nil {
		return fmt.Errorf("creating the keys: %w", err)
	}
	first, err := s.countAtRest(ctx)
	if err != nil {
		return err
	}
	var seen history
	var injected faults
	s.start = time.Now()
	group, running := errgroup.WithContext(ctx)
	load.launch(running, group)
	group.Go(func() error { return seen.record(running, s) })
	group.Go(func() error { return injected.inject(running, ctx, s) })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("after %v: %w", time.Since(s.start).Round(time.Second), err)
	}
	fmt.Printf("%s\n%s\n%s\n", seen.table(s.period), load, injected)
	if err := errors.Join(seen.growth(), load.verify(ctx), s.awaitCounts(ctx, first)); err != nil {
		return err
	}
	fmt.Println("Nothing grew, no acknowledged write was lost, " +
		"and znodes, sessions and watches are back at their initial counts.")
	return nil
}

// currentPeriod returns the index of the current period. After the run it returns [periods] or more.
func (s *soak) currentPeriod() int { return int(time.Since(s.start) / s.period) }

// at returns the moment at which the given number of periods have passed.
func (s *soak) at(passed float64) time.Time {
	return s.start.Add(time.Duration(passed * float64(s.period)))
}

// countAtRest returns the survivor's metrics once it has no sessions.
func (s *soak) countAtRest(ctx context.Context) (rig.Figures, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	if err := rig.Await(ctx, "zooid_sessions", 0, s.survivor); err != nil {
		return nil, err
	}
	return rig.Metrics(ctx, s.survivor)
}

// awaitCounts waits until every server's sessions, watches and znodes are back at their initial counts.
func (s *soak) awaitCounts(ctx context.Context, first rig.Figures) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for _, metric := range []string{"zooid_sessions", "zooid_watches", "zooid_znodes"} {
		if err := rig.Await(ctx, metric, first[metric], s.Servers...); err != nil {
			return err
		}
	}
	return nil
}
