//go:build unix

package upgrade

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	writesRoot     = "/writes"
	ephemeralsRoot = "/ephemerals"

	// writeInterval throttles the writers, so that the servers get enough CPU on a small machine.
	writeInterval = 2 * time.Millisecond
)

// A load is a set of sessions that each hold an ephemeral, and write until they are stopped.
type load struct {
	*cluster
	writers []*writer
	// stop returns once no write is in flight. It may be called again.
	stop func()
}

// A writer creates sequential znodes with the prefixes 0-, 1- and so on. A write that is applied twice therefore
// leaves two znodes, and the sequence numbers show the order in which the writes were applied.
type writer struct {
	session        *client.Client
	dir, ephemeral string
	acknowledged   atomic.Int64
	// outcomes holds the error of each write. It may be read once the load has stopped.
	outcomes []error
}

// startLoad starts two writers for each server: one that connects only to it, and one that may use any server.
func (c *cluster) startLoad(servers []*ensemble.Server) *load {
	l := &load{cluster: c}
	for _, s := range servers {
		l.writers = append(l.writers, &writer{session: c.dial(s)}, &writer{session: c.dial(servers...)})
	}
	_, err := l.writers[0].session.Multi(c.ctx, client.CreateOp(writesRoot, nil), client.CreateOp(ephemeralsRoot, nil))
	require.NoError(c, err)

	stopped := make(chan struct{})
	var running sync.WaitGroup
	l.stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
	c.Cleanup(l.stop)
	for i, w := range l.writers {
		w.dir = fmt.Sprint(writesRoot, "/", i)
		w.ephemeral = fmt.Sprint(ephemeralsRoot, "/", i)
		_, err := w.session.Multi(c.ctx,
			client.CreateOp(w.dir, nil), client.CreateOp(w.ephemeral, nil, client.Ephemeral))
		require.NoError(c, err)
		running.Go(func() { l.write(w, stopped) })
	}
	l.awaitProgress()
	return l
}

func (l *load) write(w *writer, stopped <-chan struct{}) {
	for {
		select {
		case <-stopped:
			return
		case <-time.After(writeInterval):
		}
		name := fmt.Sprintf("%s/%d-", w.dir, len(w.outcomes))
		_, err := w.session.Create(l.ctx, name, []byte(name), client.Sequential)
		w.outcomes = append(w.outcomes, err)
		if err == nil {
			w.acknowledged.Add(1)
		}
	}
}

// awaitProgress waits until each session has had some more writes acknowledged. Together those writes are enough
// to cause a snapshot.
func (l *load) awaitProgress() {
	l.Helper()
	const more = 40
	var goals []int64
	for _, w := range l.writers {
		goals = append(goals, w.acknowledged.Load()+more)
	}
	for i, w := range l.writers {
		l.await(func() error {
			require.False(l, w.session.State().Final(), "the session of %s has ended: %v", w.dir, w.session.State())
			if w.acknowledged.Load() < goals[i] {
				return fmt.Errorf("the writes to %s have stalled", w.dir)
			}
			return nil
		})
	}
}

// finish checks that every session still works, and stops the load. It then checks each server's tree against the
// results that the sessions received.
func (l *load) finish(servers []*ensemble.Server) {
	l.awaitProgress()
	l.stop()
	for _, s := range servers {
		reader := l.dial(s)
		require.NoError(l, reader.Sync(l.ctx))
		for _, w := range l.writers {
			_, stat, err := reader.Get(l.ctx, w.ephemeral)
			require.NoError(l, err)
			require.Equal(l, w.session.SessionID(), stat.EphemeralOwner)
			l.requireWrites(reader, w)
		}
		require.NoError(l, reader.Close())
	}
}

// requireWrites checks that each acknowledged write exists once and in order, that a write with an unknown outcome
// exists at most once, and that no failed write exists.
func (l *load) requireWrites(reader *client.Client, w *writer) {
	names, _, err := reader.Children(l.ctx, w.dir)
	require.NoError(l, err)
	sequences := make([][]int, len(w.outcomes))
	for _, name := range names {
		var number, sequence int
		_, err := fmt.Sscanf(name, "%d-%d", &number, &sequence)
		require.NoError(l, err)
		sequences[number] = append(sequences[number], sequence)
	}
	var order []int
	for number, outcome := range w.outcomes {
		name := path.Join(w.dir, fmt.Sprint(number))
		switch {
		case outcome == nil:
			require.Len(l, sequences[number], 1, "%s was acknowledged", name)
			order = append(order, sequences[number][0])
		case errors.Is(outcome, client.ErrOutcomeUnknown):
			require.LessOrEqual(l, len(sequences[number]), 1, "%s was repeated", name)
		default:
			require.Empty(l, sequences[number], "%s failed with %v", name, outcome)
		}
	}
	require.True(l, slices.IsSorted(order), "the writes to %s are out of order", w.dir)
}
