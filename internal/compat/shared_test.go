package compat

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/compat/ensemble"
	"github.com/zooid/zooid/recipe"
)

func TestGoAndCuratorShareLocksAndAnElection(t *testing.T) {
	addr := start(t, ensemble.Config{Command: zooid, Size: 1}).Servers[0].Addr
	java := startConsole(t, exec.Command("java", append(strings.Fields(shortLivedJVM),
		"-cp", "/usr/share/java/slf4j-nop.jar:/usr/share/java/curator-recipes.jar", "testdata/Shares.java", addr)...))
	tell := func(line, answer string) { java.sendAndAwait(line, line+": "+answer) }
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	c, err := client.Dial(ctx, addr)
	require.NoError(t, err)
	defer c.Close()

	semaphoreOfOne := func(ctx context.Context, c *client.Client, path string) (*recipe.Hold, error) {
		return recipe.Acquire(ctx, c, path, 1)
	}
	for _, pair := range []struct {
		ours         func(context.Context, *client.Client, string) (*recipe.Hold, error)
		path, theirs string
	}{
		{recipe.Lock, "/mutex", "mutex"},
		{recipe.WriteLock, "/shared", "write"},
		{recipe.WriteLock, "/shared", "read"},
		{recipe.ReadLock, "/shared", "write"},
		{semaphoreOfOne, "/semaphore", "semaphore"},
	} {
		hold, err := pair.ours(ctx, c, pair.path)
		require.NoError(t, err)
		tell("try "+pair.theirs, "false")
		require.NoError(t, hold.Release())

		tell("take "+pair.theirs, "done")
		brief, stop := context.WithTimeout(ctx, 300*time.Millisecond)
		_, err = pair.ours(brief, c, pair.path)
		stop()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		tell("release "+pair.theirs, "done")
	}

	reader, err := recipe.ReadLock(ctx, c, "/shared")
	require.NoError(t, err)
	tell("take read", "done")
	require.NoError(t, reader.Release())

	require.NoError(t, recipe.Lead(ctx, c, "/election", []byte("go"), func(context.Context, recipe.Token) error {
		tell("join", "done")
		tell("leads?", "false")
		tell("who?", "go")
		return nil
	}))
	tell("await-lead", "done")
	require.NoError(t, c.Sync(ctx))
	leader, err := recipe.FollowLeader(ctx, c, "/election")
	require.NoError(t, err)
	require.Equal(t, "java", string(leader.Get().Value.Data))
	tell("leave", "done")
	require.NoError(t, recipe.Lead(ctx, c, "/election", nil, func(context.Context, recipe.Token) error {
		return nil
	}))
}
