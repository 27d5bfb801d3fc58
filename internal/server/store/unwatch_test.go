package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

const many = 3 * sliceSize

// watchMany sets many watches, all with one watcher.
func (f fixture) watchMany(client *Client) *recorder {
	w := new(recorder)
	for i := range many {
		require.NoError(f.t, f.addWatch(client, w, fmt.Sprint("/", i)))
	}
	return w
}

func (f fixture) watchedPaths() (count int) {
	f.EachWatchedPath(func(WatchedPath) { count++ })
	return count
}

// hasUnswept reports whether removed watches still take memory.
func (f fixture) hasUnswept() bool { return f.content.watches.Sweep(0) || len(f.content.ended) > 0 }

func TestRemovedWatchesStopFiringAndCountingBeforeTheyAreSwept(t *testing.T) {
	f, client := newFixture(t, WatchLimits{Node: many, Session: many}), new(Client)
	removed := f.watchMany(client)
	var kept recorder
	require.ErrorIs(t, f.addWatch(client, &kept, "/0"), tree.ErrQuotaExceeded)

	f.Update(func(u *Update) { u.Unwatch(client, removed) })
	require.True(t, f.hasUnswept())
	require.NoError(t, f.addWatch(client, &kept, "/0"))
	require.Equal(t, 1, f.Counts().Watches)
	require.Equal(t, 1, f.watchedPaths())
	f.create("/0", tree.Persistent)
	require.Empty(t, removed.events)
	require.Len(t, kept.events, 1)

	f.SweepWatches()
	require.False(t, f.hasUnswept())
	require.Equal(t, 1, f.Counts().Watches)
}

func TestEachWatcherOfAnEndedSessionIsToldOnceAndGetsNoLaterChange(t *testing.T) {
	for name, finish := range map[string]func(*Store){
		"sweep": (*Store).SweepWatches,
		"stop":  func(s *Store) { s.Update((*Update).TellEndedWatchers) },
	} {
		f, client := newFixture(t, WatchLimits{Node: many}), new(Client)
		watchers := make([]recorder, many)
		for i := range watchers {
			req := request(zkops.OpExists, "/a")
			req.Watcher = &watchers[i]
			f.read(client, req)
		}
		require.Equal(t, many, f.Counts().Watches)

		f.Update(func(u *Update) { u.EndWatches(client, backend.ErrClosed) })
		require.Len(t, client.watchers, many-sliceSize, "the watchers that are left to later sweeps")
		require.Zero(t, f.Counts().Watches)
		require.Zero(t, f.watchedPaths())
		require.NoError(t, f.addWatch(new(Client), new(recorder), "/a"))
		f.create("/a", tree.Persistent)

		finish(f.Store)
		for i := range watchers {
			require.Equal(t, []backend.EventKind{backend.End}, watchers[i].kinds(), name)
		}
		require.Equal(t, 1, f.Counts().Watches)
		require.Equal(t, 1, f.content.watches.Len())
	}
}

func TestNewWatchesSweepAtLeastAsManyRemovedOnes(t *testing.T) {
	f, client := newFixture(t, WatchLimits{}), new(Client)
	removed := f.watchMany(client)
	f.Update(func(u *Update) { u.Unwatch(client, removed) })
	f.watchMany(client)
	require.False(t, f.hasUnswept())
}

func TestWatchesMayBeRemovedWhileTheyAreListed(t *testing.T) {
	f, client := newFixture(t, WatchLimits{}), new(Client)
	w := f.watchMany(client)
	require.Equal(t, many, f.watchedPaths())

	listed := 0
	f.EachWatchedPath(func(WatchedPath) {
		listed++
		f.Update(func(u *Update) { u.Unwatch(client, w) })
	})
	require.Equal(t, sliceSize, listed)
}
