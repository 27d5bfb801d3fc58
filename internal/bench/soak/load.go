package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	sessionTimeout = 30 * time.Second
	scratchDir     = "/scratch" // the parent of all short-lived znodes
	watchedDir     = "/small"   // has a recursive watch for the whole run
)

// A step is one iteration of a job. Each step gets a path that has never been used before, so if a server leaks
// anything per path, the leak accumulates.
type step func(ctx context.Context, c *client.Client, path string) error

// A job repeats a step at a fixed rate.
type job struct {
	name      string
	perSecond int
	step      step
}

// A load runs two copies of every job. The pinned copy uses one session for the whole run, on the server that is
// never killed. The roaming copy uses sessions that may connect to any server, and that are replaced regularly.
type load struct {
	*soak
	pinned, roaming []job
	keySets         []*keySet
	paths           atomic.Int64             // a counter that gives each step a new path
	done            map[string]*atomic.Int64 // completed steps, by the name of the job
}

func newLoad(ctx context.Context, s *soak) (*load, error) {
	l := &load{soak: s, done: map[string]*atomic.Int64{}}
	l.pinned, l.roaming = l.jobs("/pinned"), l.jobs("/roaming")
	for _, j := range l.pinned {
		l.done[j.name] = new(atomic.Int64)
	}
	return l, l.withKeySets(ctx, s.survivor, (*keySet).create)
}

func (l *load) jobs(dir string) []job {
	small := newKeySet(watchedDir+dir, 1000, 100, 25)
	large := newKeySet("/large"+dir, 50, 128<<10, 1)
	l.keySets = append(l.keySets, small, large)
	return []job{
		{"25 small writes", 10, small.write},
		{"write of 128 KiB", 12, large.write},
		{"25 reads", 10, reads(small)},
		{"multis", 10, multis},
		{"container and TTL node", 5, reaped},
		{"one-shot watches", 10, oneShots},
		{"persistent watch", 5, stream()},
		{"recursive watch", 5, stream(client.Recursive)},
		{"closed session", 5, l.closeSession},
		{"abandoned session", 5, l.abandonSession},
	}
}

// withKeySets calls f for each key set, with a session on the given server.
func (l *load) withKeySets(
	ctx context.Context, s *ensemble.Server, f func(*keySet, context.Context, *client.Client) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	c, err := dial(ctx, s)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Create(ctx, scratchDir, nil); err != nil && !errors.Is(err, client.ErrNodeExists) {
		return err
	}
	for _, each := range l.keySets {
		if err := f(each, ctx, c); err != nil {
			return fmt.Errorf("on %s: %w", s.Addr, err)
		}
	}
	return nil
}

func (l *load) verify(ctx context.Context) (err error) {
	for _, s := range l.Servers {
		err = errors.Join(err, l.withKeySets(ctx, s, (*keySet).verify))
	}
	return err
}

func dial(ctx context.Context, servers ...*ensemble.Server) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	return client.Dial(ctx, strings.Join(ensemble.Addrs(servers...), ","), client.WithSessionTimeout(sessionTimeout))
}

func (l *load) launch(ctx context.Context, group *errgroup.Group) {
	group.Go(func() error { return l.session(ctx, l.pinned, l.at(periods), l.survivor) })
	group.Go(func() error {
		const perPeriod = 12
		for i := range perPeriod * periods {
			if err := l.session(ctx, l.roaming, l.at(float64(i+1)/perPeriod), l.Servers...); err != nil {
				return err
			}
		}
		return nil
	})
}

// session runs the jobs concurrently on a new session, which must not expire.
func (l *load) session(ctx context.Context, jobs []job, until time.Time, servers ...*ensemble.Server) error {
	c, err := dial(ctx, servers...)
	if err != nil {
		return err
	}
	defer c.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return follow(ctx, c, until) })
	for _, j := range jobs {
		group.Go(func() error { return l.repeat(ctx, c, j, until) })
	}
	return group.Wait()
}

func (l *load) repeat(ctx context.Context, c *client.Client, j job, until time.Time) error {
	for tick := time.Tick(time.Second / time.Duration(j.perSecond)); (<-tick).Before(until); {
		ctx, cancel := context.WithTimeout(ctx, waitTimeout)
		err := j.step(ctx, c, fmt.Sprintf("%s/%d", scratchDir, l.paths.Add(1)))
		expected := interrupted(ctx, err)
		cancel()
		if err == nil {
			l.done[j.name].Add(1)
		} else if !expected {
			return fmt.Errorf("%s: %w", j.name, err)
		}
	}
	return nil
}

// interrupted reports whether err is what a client must expect when its server dies.
func interrupted(ctx context.Context, err error) bool {
	if ctx.Err() != nil || errors.Is(err, client.ErrSessionExpired) {
		return false
	}
	return errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrSuspended) ||
		errors.Is(err, client.ErrConnectionLost)
}

func (l *load) String() string {
	var counts []string
	for _, j := range l.pinned {
		counts = append(counts, fmt.Sprintf("%s x %s", harness.Grouped(float64(l.done[j.name].Load())), j.name))
	}
	return "Load: " + strings.Join(counts, "; ") + "."
}
