package recipe_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/recipe"
)

// holdEverything returns a context of each kind that stands for a lease of c's session.
func holdEverything(t *testing.T, c *client.Client) map[string]context.Context {
	held := map[string]context.Context{"session": c.Context()}
	for name, acquire := range map[string]acquirer{
		"lock": recipe.Lock, "read": recipe.ReadLock, "write": recipe.WriteLock, "semaphore": semaphore(2),
	} {
		held[name] = got(acquire(t.Context(), c, "/"+name)).must(t).Context()
	}

	queue := recipe.NewQueue(c, "/queue")
	require.NoError(t, queue.Put(t.Context(), nil))
	held["item"] = got(queue.Take(t.Context())).must(t).Context()

	terms := make(chan context.Context)
	startErr(func() error {
		return recipe.Lead(t.Context(), c, "/leader", nil, func(term context.Context, _ recipe.Token) error {
			terms <- term
			<-t.Context().Done()
			return nil
		})
	})
	held["term"] = <-terms
	return held
}

func TestEveryContextEndsOnTimeWhileItsNodeIsStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var node *hooks.Hooks
		findHooks := embedtest.WithConfig(func(cfg *embed.Config) { node = hooks.Of(cfg.Transport) })
		cluster := embedtest.NewCluster(t, 1, quiet(), findHooks)
		c := cluster.Connect(1)
		children := map[string]context.Context{}
		for name, held := range holdEverything(t, c) {
			child, cancel := context.WithTimeout(held, time.Hour)
			defer cancel()
			children[name] = child
		}

		node.Starve()
		time.Sleep(c.SessionTimeout() * 2 / 3)
		synctest.Wait()
		for name, child := range children {
			require.ErrorIs(t, context.Cause(child), client.ErrSuspended, name)
		}
		require.Equal(t, client.Suspended, c.State())

		node.Resume()
		awaitFirst(t, c.States(t.Context()), client.State.Live)
		require.NoError(t, c.Context().Err())
	})
}

func TestContextsOfAPausedNodeEndOnlyWhenItResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		c := cluster.Connect(1)
		contexts := holdEverything(t, c)

		cluster.Pause(1)
		time.Sleep(2 * c.SessionTimeout())
		for name, held := range contexts {
			require.NoError(t, held.Err(), name)
		}
		cluster.Resume(1)
		for name, held := range contexts {
			require.ErrorIs(t, context.Cause(held), client.ErrSuspended, name)
		}
	})
}
