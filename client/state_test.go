package client_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
)

func TestCloseEndsEverythingAfterTheWritesInFlight(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, other := server.Connect(), server.Connect()
		live := c.Context()
		require.NoError(t, live.Err())
		var once client.OneShot
		exists(t, c, "/never", &once)
		events := follow(t, c.Watch(ctx, "/never"))
		events.next()
		write := c.CreateAsync(ctx, "/a", nil)

		require.NoError(t, c.Close())
		require.NoError(t, c.Close())
		require.True(t, exists(t, other, await(t, ctx, write)))
		require.Equal(t, []client.State{client.Closed}, slices.Collect(c.States(ctx)))
		events.wantEnd(client.ErrClosed)
		follow(t, c.Watch(ctx, "/")).wantEnd(client.ErrClosed)
		for i, err := range []error{
			context.Cause(live), context.Cause(c.Context()), errOf(once.Wait(ctx)),
			errOf(c.Create(ctx, "/b", nil)), errOfRead(c.Get(ctx, "/")), c.Sync(ctx),
		} {
			require.ErrorIs(t, err, client.ErrClosed, "call %d", i)
			require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
		}
	})
}

func TestDerivedContextEndsWithItsParentOrItsSession(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		parent, cancelParent := context.WithCancel(ctx)
		first, cancel := c.DeriveContext(parent)
		defer cancel(nil)
		second, cancel := c.DeriveContext(ctx)
		defer cancel(nil)

		cancelParent()
		require.Equal(t, context.Canceled, context.Cause(first))
		require.NoError(t, second.Err())
		require.NoError(t, c.Close())
		require.ErrorIs(t, context.Cause(second), client.ErrClosed)
	})
}

func TestIdleSessionStaysConnectedAndStatesEndsWithItsContext(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect(client.WithSessionTimeout(4 * time.Second))
		require.Equal(t, 4*time.Second, c.SessionTimeout())
		require.Equal(t, client.DefaultSessionTimeout, server.Connect().SessionTimeout())
		idle, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		require.Equal(t, []client.State{client.Connected}, slices.Collect(c.States(idle)))
	})
}

func TestStatesAndContextFollowASuspensionAResumeAndAnExpiry(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		id := followerOf(cluster)
		watched := make(chan client.State, 10)
		c := cluster.Connect(id, client.WithWatcher(func(e client.Event) { watched <- e.State }))
		first := c.Context()

		var states []client.State
		for state := range c.States(ctx) {
			states = append(states, state)
			switch state {
			case client.Connected:
				cluster.Isolate(id)
			case client.Suspended:
				require.Error(t, c.Context().Err())
				cluster.Heal()
			case client.Reconnected:
				require.ErrorIs(t, context.Cause(first), client.ErrSuspended)
				require.NoError(t, c.Context().Err())
				cluster.Expire(c)
			}
		}
		require.Equal(t, []client.State{
			client.Connected, client.Suspended, client.Reconnected, client.Suspended, client.Expired,
		}, states)
		for _, want := range slices.Insert(states, 0, client.Connecting) {
			require.Equal(t, want, <-watched)
		}
		require.ErrorIs(t, context.Cause(c.Context()), client.ErrSessionExpired)
		require.NoError(t, c.Close())
	})
}

func TestCloseWithoutAQuorumIsBoundedAndFailsWhatIsPending(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		cluster.Isolate(1)
		write := c.CreateAsync(ctx, "/a", nil)
		read := c.GetAsync(ctx, "/a")
		began := time.Now()

		require.ErrorContains(t, c.Close(), "no quorum")
		require.LessOrEqual(t, time.Since(began), 2*time.Second)
		require.ErrorIs(t, errOf(write.Wait(ctx)), client.ErrOutcomeUnknown)
		require.ErrorIs(t, errOf(read.Wait(ctx)), client.ErrClosed)
	})
}
