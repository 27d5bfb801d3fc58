package embed_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func dynamic(on bool) embedtest.Option {
	return embedtest.WithConfig(func(c *embed.Config) { c.DynamicMembership = on })
}

func votersOf(node *embed.Node) []int { return core.VoterIDs(node.Members().Members) }

// without returns an edit for ChangeMembers that removes the given members.
func without(ids ...int) func(embed.Membership) ([]embed.Member, error) {
	return func(m embed.Membership) ([]embed.Member, error) {
		return slices.DeleteFunc(m.Members, func(m embed.Member) bool { return slices.Contains(ids, m.ID) }), nil
	}
}

func TestEnsembleGrowsAndShrinksWithItsDataAndSessions(t *testing.T) {
	for _, on := range []bool{false, true} {
		onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
			c := cluster.Dial(1)
			mustCreate(t, ctx, c, "/mine", client.Ephemeral)
			for i, voters := range [][]int{{1, 2, 3}, {1, 2, 3, 4, 5}, {3, 4, 5}, {4}} {
				cluster.SetVoters(voters...)
				require.Equal(t, voters, votersOf(cluster.Node(voters[0])))
				require.Contains(t, voters, cluster.Leader())
				mustCreate(t, ctx, c, fmt.Sprint("/step", i))
			}
			for _, id := range []int{1, 2, 3, 5} {
				cluster.Crash(id)
			}
			last := cluster.Connect(4)
			require.True(t, znodeExists(t, ctx, last, "/mine"))
			require.True(t, znodeExists(t, ctx, last, "/step3"))
			config, _, err := last.Get(ctx, tree.ConfigPath)
			require.NoError(t, err)
			require.Regexp(t, `^server\.4=node4:0:participant\nversion=`, string(config))
		}, dynamic(on))
	}
}

func TestStandaloneNodeBecomesThreeWithItsDataInAnyOrder(t *testing.T) {
	for _, order := range [][]int{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			ctx := t.Context()
			network := transport.NewNetwork()
			logger := slog.New(slog.NewTextHandler(t.Output(), nil))
			disks := map[int]txnlog.FS{1: txnlog.NewMemFS(), 2: txnlog.NewMemFS(), 3: txnlog.NewMemFS()}
			nodes := map[int]*embed.Node{1: start(t, embed.Config{FS: disks[1], Logger: logger})}
			mustCreate(t, ctx, connect(t, nodes[1]), "/old")

			peers := map[int]string{1: "a", 2: "b", 3: "c"}
			for _, id := range order {
				if id == 1 {
					require.NoError(t, nodes[1].Close())
				}
				nodes[id] = start(t, embed.Config{
					ID: id, Peers: peers, FS: disks[id], Transport: network.Host(peers[id]), Logger: logger,
				})
				time.Sleep(time.Minute)
			}

			require.NoError(t, nodes[1].Close())
			require.True(t, znodeExists(t, ctx, connect(t, nodes[2]), "/old"), order)
			require.Equal(t, []int{1, 2, 3}, votersOf(nodes[3]))
			_, err := embed.Start(embed.Config{FS: disks[1], Logger: logger})
			require.ErrorContains(t, err,
				"belongs to an ensemble of the voters [1 2 3], but this node is configured as standalone")
		})
	}
}

func TestOneNodeWithAnotherListChangesNothing(t *testing.T) {
	short := false
	onCluster(t, 3, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		short = true
		cluster.Restart(1)
		time.Sleep(time.Minute)
		require.Equal(t, []int{1, 2, 3}, votersOf(cluster.Node(1)))
		require.True(t, cluster.Node(1).Status().Voter)
	}, embedtest.WithConfig(func(c *embed.Config) {
		if short {
			c.Peers = map[int]string{1: c.Peers[1]}
		}
	}))
}

func TestChangeThatWouldLoseTheQuorumIsRefused(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader, follower, down := roles(cluster)
		cluster.Crash(down)
		node := cluster.Node(follower)

		_, err := node.ChangeMembers(ctx, without(leader))
		require.ErrorIs(t, err, zab.ErrNoNewQuorum)
		_, err = node.ChangeMembers(ctx, without(1, 2, 3))
		require.ErrorIs(t, err, zab.ErrBadMembers)
		require.Len(t, votersOf(node), 3)

		changed, err := node.ChangeMembers(ctx, without(down))
		require.NoError(t, err)
		require.Equal(t, changed, node.Members())
		require.Len(t, changed.Members, 2)
	}, dynamic(true))
}

func TestStaticMembershipRefusesChangeMembers(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		_, err := cluster.Node(1).ChangeMembers(ctx, without(3))
		require.ErrorIs(t, err, zab.ErrStaticMembership)
	})
}

func TestLeaderThatRemovesItselfHandsOverAndItsClientsSeeNoError(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		old := cluster.Leader()
		cluster.Delay(time.Millisecond)
		c := cluster.Connect(old)
		writes := newSequenceWriter(t, ctx, c)
		writes.add(ctx, 500)

		_, err := cluster.Node(old).ChangeMembers(ctx, without(old))

		require.NoError(t, err)
		writes.add(ctx, 500)
		writes.verify(t, ctx, c)
		require.Equal(t, zab.Observing, cluster.Node(old).Status().Role)
	}, dynamic(true))
}

func TestDynamicMembershipOverridesPeersAfterARestart(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		_, err := cluster.Node(1).ChangeMembers(ctx, without(3))
		require.NoError(t, err)
		for id := 1; id <= 3; id++ {
			cluster.Restart(id)
		}
		time.Sleep(time.Minute)
		require.Equal(t, []int{1, 2}, votersOf(cluster.Node(3)))
	}, dynamic(true))
}
