package recipe_test

import (
	"context"
	"fmt"
	"path"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

// startContender starts to acquire the lock at /l, and returns once the caller is the nth contender.
func startContender(
	t *testing.T, ctx context.Context, c *client.Client, acquire acquirer, nth int,
) <-chan outcome[*recipe.Hold] {
	t.Helper()
	result := acquire.start(ctx, c, "/l")
	awaitChildren(t, ctx, c, "/l", nth)
	return result
}

func TestALockIsAcquiredInOrderOfArrivalWithIncreasingTokens(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		hold := got(recipe.Lock(ctx, c, "/l")).must(t)
		var waiters []<-chan outcome[*recipe.Hold]
		for i := range 5 {
			waiters = append(waiters, startContender(t, ctx, server.Connect(), recipe.Lock, 2+i))
		}
		for _, waiter := range waiters {
			requireWaiting(t, ctx, c, waiter)
			require.NoError(t, hold.Context().Err())
			require.NoError(t, hold.Release())
			require.ErrorIs(t, context.Cause(hold.Context()), recipe.ErrNotHeld)
			next := (<-waiter).must(t)
			require.Greater(t, next.Zxid, hold.Zxid)
			require.NoError(t, hold.Release(), "Release may be called twice")
			hold = next
		}
		require.NoError(t, hold.Release())
		awaitChildren(t, ctx, c, "/l", 0)
	})
}

func TestTheContextOfTheWaitDoesNotBoundTheHold(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		wait, cancel := context.WithCancel(ctx)
		hold := got(recipe.Lock(wait, c, "/deep/below/l")).must(t)
		cancel()
		require.ErrorIs(t, got(recipe.TryLock(ctx, c, "/deep/below/l")).err, recipe.ErrLocked, "the lock is not reentrant")
		require.Equal(t, []string{hold.Path}, awaitChildren(t, ctx, c, "/deep/below/l", 1))
		require.NoError(t, hold.Context().Err())
		require.NoError(t, hold.Release())
		got(recipe.TryLock(ctx, c, "/deep/below/l")).must(t)
	})
}

func TestACancelledWaiterDoesNotLetItsSuccessorOvertakeTheHolder(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		hold := got(recipe.Lock(ctx, c, "/l")).must(t)
		wait, cancel := context.WithCancel(ctx)
		second := startContender(t, wait, server.Connect(), recipe.Lock, 2)
		third := startContender(t, ctx, c, recipe.Lock, 3)

		cancel()
		require.ErrorIs(t, (<-second).err, context.Canceled)
		awaitChildren(t, ctx, c, "/l", 2)
		requireWaiting(t, ctx, c, third)
		require.NoError(t, hold.Release())
		(<-third).must(t)
	})
}

func TestAHoldEndsBeforeItsSuccessorBeginsAndItsTokenIsRefused(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		expiring, c := server.Connect(shortLived()), server.Connect()
		old := got(recipe.Lock(ctx, expiring, "/l")).must(t)
		waiter := startContender(t, ctx, expiring, recipe.Lock, 2)
		results := got(old.Write(ctx, c, client.CreateOp("/state", []byte("old")))).must(t)
		require.Len(t, results, 1)
		require.Equal(t, "/state", results[0].Path)
		endedFirst := start(func() (bool, error) {
			_, err := recipe.Lock(ctx, c, "/l")
			return old.Context().Err() != nil, err
		})

		server.Expire(expiring)
		require.True(t, (<-endedFirst).must(t))
		require.ErrorIs(t, (<-waiter).err, client.ErrSessionExpired)
		lateWrite := client.SetOp("/state", []byte("late"), tree.AnyVersion)
		require.ErrorIs(t, got(old.Write(ctx, c, lateWrite)).err, recipe.ErrNotHeld)
		require.Equal(t, "old", dataOf(t, ctx, c, "/state"))
		require.NoError(t, old.Release())
	})
}

func TestAFencedWriteReportsTheIndexAmongTheCallersOps(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		hold := got(recipe.Lock(ctx, c, "/l")).must(t)
		_, err := hold.Write(ctx, c, client.CreateOp("/a", nil), client.DeleteOp("/missing", tree.AnyVersion))
		require.Equal(t, &tree.MultiError{Index: 1, Err: client.ErrNoNode}, err)
		require.ErrorIs(t, got(recipe.Token{}.Write(ctx, c, client.CreateOp("/a", nil))).err, client.ErrBadPath)
	})
}

func TestASuspensionEndsAHoldButKeepsAWaitersPlace(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		flaky, c := server.Connect(), server.Connect()
		hold := got(recipe.Lock(ctx, flaky, "/l")).must(t)
		second := startContender(t, ctx, flaky, recipe.Lock, 2)
		wait, cancel := context.WithCancel(ctx)
		third := startContender(t, wait, flaky, recipe.Lock, 3)
		last := startContender(t, ctx, c, recipe.Lock, 4)

		reconnect := server.Disconnect(flaky)
		require.ErrorIs(t, context.Cause(hold.Context()), client.ErrSuspended)
		require.NoError(t, hold.Release(), "Release does not wait while the session is suspended")
		cancel()
		require.ErrorIs(t, (<-third).err, context.Canceled)
		requireWaiting(t, ctx, c, last)

		reconnect()
		require.NoError(t, (<-second).must(t).Release())
		(<-last).must(t)
	})
}

func TestAHoldEndsWhenSomebodyDeletesItsNode(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, operator := server.Connect(), server.Connect()
		for _, setFirst := range []bool{false, true} {
			hold := got(recipe.Lock(ctx, c, "/l")).must(t)
			if setFirst {
				got(operator.Set(ctx, hold.Path, []byte("a note"), tree.AnyVersion)).must(t)
				require.NoError(t, c.Sync(ctx))
				require.NoError(t, hold.Context().Err())
			}
			require.NoError(t, operator.Delete(ctx, hold.Path, tree.AnyVersion))
			requireEnds(t, ctx, hold.Context())
			require.ErrorIs(t, context.Cause(hold.Context()), recipe.ErrNotHeld)
			require.NoError(t, hold.Release())
		}
	})
}

func TestAWaiterWhoseNodeIsDeletedStartsAgainBehindTheOthers(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		hold := got(recipe.Lock(ctx, c, "/l")).must(t)
		deleted := startContender(t, ctx, c, recipe.Lock, 2)
		nodes := awaitChildren(t, ctx, c, "/l", 2)
		later := startContender(t, ctx, c, recipe.Lock, 3)
		for _, node := range nodes {
			if node != hold.Path {
				require.NoError(t, c.Delete(ctx, node, tree.AnyVersion))
			}
		}
		require.NoError(t, hold.Release())
		hold = (<-later).must(t)
		awaitChildren(t, ctx, c, "/l", 2)
		requireWaiting(t, ctx, c, deleted)
		require.NoError(t, hold.Release())
		(<-deleted).must(t)
	})
}

func TestReadersShareAndNobodyOvertakesAWriter(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		first, second := got(recipe.ReadLock(ctx, c, "/l")).must(t), got(recipe.ReadLock(ctx, c, "/l")).must(t)
		writer := startContender(t, ctx, c, recipe.WriteLock, 3)
		third := startContender(t, ctx, c, recipe.ReadLock, 4)
		fourth := startContender(t, ctx, c, recipe.ReadLock, 5)
		lastWriter := startContender(t, ctx, c, recipe.WriteLock, 6)

		require.NoError(t, second.Release())
		requireWaiting(t, ctx, c, writer)
		require.NoError(t, first.Release())
		writing := (<-writer).must(t)
		requireWaiting(t, ctx, c, third)
		require.NoError(t, writing.Release())
		first, second = (<-third).must(t), (<-fourth).must(t)
		require.NoError(t, first.Release())
		requireWaiting(t, ctx, c, lastWriter)
		require.NoError(t, second.Release())
		(<-lastWriter).must(t)
	})
}

func TestASemaphoreFillsItsPlacesInOrderAsAnyHolderLeaves(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		acquire := semaphore(3)
		var holds []*recipe.Hold
		for range 3 {
			holds = append(holds, got(acquire(ctx, c, "/s")).must(t))
		}
		var waiters []<-chan outcome[*recipe.Hold]
		for i := range 3 {
			waiters = append(waiters, acquire.start(ctx, server.Connect(), "/s"))
			awaitChildren(t, ctx, c, "/s/locks", 1+i)
		}
		for i, leaver := range []int{1, 0, 2} {
			requireWaiting(t, ctx, c, waiters[i])
			require.NoError(t, holds[leaver].Release())
			(<-waiters[i]).must(t)
		}
		awaitChildren(t, ctx, c, "/s/leases", 3)
	})
}

func TestNodesAreNamedAsCuratorNamesThem(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		const protected = `/_c_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-`
		c := server.Connect()
		require.Regexp(t, `^/l`+protected+`lock-0{10}$`, got(recipe.Lock(ctx, c, "/l")).must(t).Path)
		require.Regexp(t, `^/r`+protected+`__READ__0{10}$`, got(recipe.ReadLock(ctx, c, "/r")).must(t).Path)
		require.Regexp(t, `^/w`+protected+`__WRIT__0{10}$`, got(recipe.WriteLock(ctx, c, "/w")).must(t).Path)
		require.Regexp(t, `^/s/leases`+protected+`lease-0{10}$`, got(recipe.Acquire(ctx, c, "/s", 2)).must(t).Path)
		require.NoError(t, recipe.Lead(ctx, c, "/e", nil, func(_ context.Context, token recipe.Token) error {
			require.Regexp(t, `^/e`+protected+`latch-0{10}$`, token.Path)
			return nil
		}))
	})
}

func TestAWriterWaitsForACuratorLockThatWasDowngraded(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		const protected = "/l/_c_ffffffff-ffff-ffff-ffff-ffffffffffff-" // last by name, first by number
		java, c := server.Connect(), server.Connect()
		writing := create(t, ctx, java, protected+"__WRIT__", "", client.Ephemeral, client.Sequential)
		create(t, ctx, java, "/l/README", "not a contender")
		writer := startContender(t, ctx, c, recipe.WriteLock, 3)

		reading := create(t, ctx, java, protected+"__READ__"+writing[len(writing)-10:], "", client.Ephemeral)
		require.NoError(t, java.Delete(ctx, writing, tree.AnyVersion))
		awaitChildren(t, ctx, c, "/l", 3)
		requireWaiting(t, ctx, c, writer)
		require.NoError(t, java.Delete(ctx, reading, tree.AnyVersion))
		(<-writer).must(t)
	})
}

func TestALockWaitsForANumberFromBeforeTheCounterWrappedAroundToZero(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		for _, number := range []int{-1, -2_000_000_000} {
			earlier := create(t, ctx, c, fmt.Sprintf("/l/_c_x-lock-%010d", number), "")
			require.ErrorIs(t, got(recipe.TryLock(ctx, c, path.Dir(earlier))).err, recipe.ErrLocked)
			require.NoError(t, c.Delete(ctx, earlier, tree.AnyVersion))
		}
	})
}

func TestBadInputAndRefusalsAreErrorsAndNotWaits(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, ctx, c, "/sealed", "", client.WithACL(acl.List{{Scheme: acl.World, ID: "anyone", Perms: acl.Read}}))
		create(t, ctx, c, "/leaf", "", client.Ephemeral)
		for at, want := range map[string]error{
			"": client.ErrBadPath, "relative": client.ErrBadPath, "/slash/": client.ErrBadPath,
			"/sealed/below": client.ErrNoAuth, "/leaf/below": client.ErrNoChildrenForEphemerals,
		} {
			for i, err := range []error{
				got(recipe.Lock(ctx, c, at)).err,
				got(recipe.Acquire(ctx, c, at, 2)).err,
				recipe.Lead(ctx, c, at, nil, nil),
				got(recipe.Join(ctx, c, at, "a", nil)).err,
				got(recipe.Enter(ctx, c, at, 2)).err,
				recipe.NewBarrier(c, at).Raise(ctx),
				got(recipe.NewIDs(c, at).Next(ctx)).err,
				recipe.NewQueue(c, at).Put(ctx, nil),
				got(recipe.NewQueue(c, at).Take(ctx)).err,
			} {
				require.ErrorIs(t, err, want, "call %d at %q", i, at)
			}
		}
		require.ErrorIs(t, got(recipe.Acquire(ctx, c, "/s", 0)).err, client.ErrBadArguments)
		require.ErrorIs(t, got(recipe.Enter(ctx, c, "/p", 0)).err, client.ErrBadArguments)
		require.ErrorIs(t, got(recipe.FollowTree(ctx, c, "relative")).err, client.ErrBadPath)
	})
}

func TestAMissingChrootIsAnErrorAndNotAWait(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.ConnectUnder("/missing")
		require.ErrorIs(t, got(recipe.Lock(ctx, c, "/l")).err, client.ErrNoNode)
		require.ErrorIs(t, got(recipe.NewCounter(c, "/n").Add(ctx, 1)).err, client.ErrNoNode)
		require.ErrorIs(t, got(recipe.NewQueue(c, "/q").Take(ctx)).err, client.ErrNoNode)
	})
}

func TestAContenderWithADuplicateSequenceNumberFailsAndLeavesNoNode(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		got(c.Create(ctx, "/l/_c_other-lock-0000000001", nil, client.Parents)).must(t)
		_, err := recipe.Lock(ctx, c, "/l")
		require.ErrorContains(t, err, "have the same sequence number")
		awaitChildren(t, ctx, c, "/l", 1)
	})
}

func TestLockOverAHardQuotaNamesTheQuotaWhateverTheAncestorsAllow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		enforce := embedtest.WithConfig(func(cfg *embed.Config) { cfg.EnforceQuotas = true })
		c := embedtest.NewCluster(t, 1, quiet(), enforce).Connect(1)
		create(t, ctx, c, "/tenant", "")
		create(t, ctx, c, "/zookeeper/quota/tenant/zookeeper_limits", "countHardLimit=1", client.Parents)
		create(t, ctx, c, "/zookeeper/quota/tenant/zookeeper_stats", "")
		got(c.SetACL(ctx, "/", acl.ReadOnly(), tree.AnyVersion)).must(t)

		_, err := recipe.Lock(ctx, c, "/tenant/lock")
		require.ErrorIs(t, err, client.ErrQuotaExceeded)
	})
}
