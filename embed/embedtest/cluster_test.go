package embedtest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/zab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(t *testing.T, c *client.Client, path string, opts ...client.CreateOption) {
	t.Helper()
	_, err := c.Create(t.Context(), path, nil, opts...)
	require.NoError(t, err)
}

// znodes returns the number of znodes on a node, not counting the four built-in ones.
func znodes(cluster *embedtest.Cluster, id int) int { return cluster.Node(id).Status().Znodes - 4 }

func TestTheExampleHolds(t *testing.T) { synctest.Test(t, holderStopsBeforeItsLockIsFree) }

func TestEveryFaultCanBeUndoneOnEitherClock(t *testing.T) {
	test := func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3, embedtest.WithObservers(1))
		c := cluster.Connect(4, client.WithSessionTimeout(time.Minute))
		for i, fault := range []struct{ do, undo func(id int) }{
			{cluster.Crash, cluster.Restart},
			{cluster.Stop, cluster.Restart},
			{cluster.Wipe, cluster.Restart},
			{cluster.Pause, cluster.Resume},
			{func(id int) { cluster.Isolate(id) }, func(int) { cluster.Heal() }},
		} {
			leader := cluster.Leader()
			fault.do(leader)
			require.NotEqual(t, leader, cluster.Leader())
			write(t, c, "/", client.Sequential)

			fault.undo(leader)
			cluster.Settle()
			require.Equal(t, i+1, znodes(cluster, leader))
			require.True(t, cluster.Node(leader).Status().Voter)
		}
	}
	t.Run("fake", func(t *testing.T) { synctest.Test(t, test) })
	t.Run("real", test)
}

func TestClusterIsReadyOnReturnAndStopsWithItsTest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var nodes []*embed.Node
		t.Cleanup(func() {
			for _, node := range nodes {
				assert.ErrorIs(t, node.Err(), embed.ErrStopped)
			}
		})
		cluster := embedtest.NewCluster(t, 5, embedtest.WithObservers(2))
		roles := map[zab.Role]int{}
		for id := 1; id <= 7; id++ {
			nodes = append(nodes, cluster.Node(id))
			roles[cluster.Node(id).Status().Role]++
		}
		require.Equal(t, map[zab.Role]int{zab.Leading: 1, zab.Following: 4, zab.Observing: 2}, roles)
		cluster.Pause(1)
		cluster.Isolate(2)
		cluster.Delay(time.Hour, 3)
	})
}

func TestIsolatedNodesStillReachEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 5)
		cluster.Isolate(1, 2)
		time.Sleep(time.Second)
		require.Equal(t, []int{3, 4, 5}, cluster.Node(1).Status().Missing)
		require.Greater(t, cluster.Leader(), 2)
	})
}

func TestBlockAffectsOnlyOneDirection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		leader := cluster.Leader()
		follower := leader%3 + 1
		c := cluster.Connect(follower)
		synctest.Wait()
		cluster.Block(leader, follower)
		c.CreateAsync(t.Context(), "/a", nil)
		synctest.Wait()
		require.Equal(t, []int{1, 0}, []int{znodes(cluster, leader), znodes(cluster, follower)})
	})
}

func TestDelayAffectsOnlyTheGivenNodesMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		leader := cluster.Leader()
		follower := leader%3 + 1
		near, far := cluster.Connect(leader), cluster.Connect(follower)
		latency := func(c *client.Client) time.Duration {
			began := time.Now()
			write(t, c, "/", client.Sequential)
			defer time.Sleep(time.Second)
			return time.Since(began)
		}
		const delay = 10 * time.Millisecond

		cluster.Delay(delay, follower)
		require.Zero(t, latency(near))
		require.Equal(t, 2*delay, latency(far))
		cluster.Delay(delay)
		require.Equal(t, 2*delay, latency(near))
		cluster.Delay(0)
		require.Zero(t, latency(far))
	})
}

func TestCrashLosesWhatWasNotSyncedAndLeavesSessionsToExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failing atomic.Bool
		starts := 0
		cluster := embedtest.NewCluster(t, 1, embedtest.WithConfig(func(cfg *embed.Config) {
			starts++
			cfg.FS = faultfs.Wrap(cfg.FS, func(op faultfs.Op, _ string) error {
				if op == faultfs.Sync && failing.Load() {
					return errors.New("not synced")
				}
				return nil
			})
		}))
		c := cluster.Connect(1)
		write(t, c, "/synced", client.Ephemeral)
		synctest.Wait()
		failing.Store(true)
		c.CreateAsync(t.Context(), "/written", nil)
		synctest.Wait()

		cluster.Crash(1)
		failing.Store(false)
		require.Equal(t, client.Closed, c.State())
		cluster.Restart(1)
		names, _, err := cluster.Connect(1).Children(t.Context(), "/")
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"synced", "zookeeper"}, names)
		require.Equal(t, 2, starts)
	})
}

func TestStopEndsSessionsAndWipeForgetsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1)
		c := cluster.Connect(1)
		write(t, c, "/kept")
		write(t, c, "/ephemeral", client.Ephemeral)

		cluster.Stop(1)
		cluster.Restart(1)
		cluster.Settle()
		require.Equal(t, 1, znodes(cluster, 1))

		cluster.Wipe(1)
		cluster.Restart(1)
		cluster.Settle()
		require.Zero(t, znodes(cluster, 1))
	})
}

func TestPausedNodeNoticesNothingAndSettleWaitsForItsClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		follower := cluster.Leader()%3 + 1
		c := cluster.Connect(follower)
		live := c.Context()
		cluster.Pause(follower)
		time.Sleep(c.SessionTimeout() * 3 / 4)
		require.NoError(t, live.Err())

		cluster.Resume(follower)
		require.Error(t, live.Err())
		cluster.Settle()
		require.Equal(t, client.Reconnected, c.State())
	})
}

func TestExpireEndsOneSessionWithoutTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		c, other := cluster.Connect(2), cluster.Connect(2)
		write(t, c, "/lock", client.Ephemeral)
		live, began := c.Context(), time.Now()

		cluster.Expire(c)
		require.Less(t, time.Since(began), time.Second)
		require.ErrorIs(t, context.Cause(live), client.ErrSuspended)
		require.Equal(t, client.Expired, c.State())
		write(t, other, "/lock")
	})
}

// A failureRecorder records the message with which a test would have failed.
type failureRecorder struct {
	testing.TB
	message chan string
}

func (f failureRecorder) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMisuseFailsTheTestWithItsCause(t *testing.T) {
	for cause, misuse := range map[string]func(testing.TB, *embedtest.Cluster){
		"at least one voter": func(t testing.TB, _ *embedtest.Cluster) { embedtest.NewCluster(t, 0) },
		"there is no node 3": func(_ testing.TB, c *embedtest.Cluster) { c.Isolate(3) },
		"node 1 is down": func(_ testing.TB, c *embedtest.Cluster) {
			c.Crash(1)
			c.Connect(1)
		},
		"a leader after 1m0s:\nnode 1: down": func(_ testing.TB, c *embedtest.Cluster) {
			c.Crash(1)
			c.Leader()
		},
		`node 1 at "node1" is missing`: func(_ testing.TB, c *embedtest.Cluster) {
			c.Crash(1)
			time.Sleep(time.Second)
			c.Connect(2)
		},
		"this closed client": func(_ testing.TB, c *embedtest.Cluster) {
			s := c.Connect(1)
			s.Close()
			c.Expire(s)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := failureRecorder{t, make(chan string, 1)}
			go func() {
				defer close(f.message)
				misuse(f, embedtest.NewCluster(f, 2))
			}()
			require.Contains(t, <-f.message, cause)
		})
	}
}
