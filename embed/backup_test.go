package embed_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func smallBackup(t *testing.T) []byte {
	var saved bytes.Buffer
	node := start(t, embed.Config{FS: txnlog.NewMemFS()})
	mustCreate(t, t.Context(), connect(t, node), "/a")
	require.NoError(t, node.Backup(t.Context(), &saved))
	return saved.Bytes()
}

func TestRestoreHasWhatWasWrittenBeforeTheBackupAndNothingLater(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader, follower, _ := roles(cluster)
		owner := client.WithAuth(acl.Digest, []byte("ann:secret"))
		c := cluster.Connect(leader, owner)
		mustCreate(t, ctx, c, "/private", client.WithACL(acl.CreatorAll()))
		mustCreate(t, ctx, c, "/lock-", client.Ephemeral, client.Sequential)
		cluster.Delay(20*time.Millisecond, follower)
		value := bytes.Repeat([]byte("several chunks "), 50_000)
		before, err := c.Set(ctx, "/private", value, tree.AnyVersion)
		require.NoError(t, err)

		var saved bytes.Buffer
		require.NoError(t, cluster.Node(follower).Backup(ctx, writerFunc(func(p []byte) (int, error) {
			if saved.Len() == 0 { // this write would hang if the backup held a lock
				_, err := cluster.Connect(follower, owner).Set(ctx, "/private", nil, tree.AnyVersion)
				require.NoError(t, err)
			}
			return saved.Write(p)
		})))

		dir := filepath.Join(t.TempDir(), "new")
		restored, err := embed.Restore(ctx, &saved, dir, embed.RestoreOptions{ID: 7, EpochMargin: 5000})
		require.NoError(t, err)
		last := txnlog.Zxid(before.Mzxid)
		require.Equal(t, embed.Restored{
			ID: 7, Last: last, Epoch: last.Epoch() + 5000, Znodes: 5, DroppedSessions: 1, DroppedEphemerals: 1,
		}, restored)

		node := start(t, embed.Config{ID: 7, Dir: dir})
		data, after, err := connect(t, node, owner).Get(ctx, "/private")
		require.NoError(t, err)
		require.Equal(t, value, data)
		require.Equal(t, before, after)
		anonymous := connect(t, node)
		_, _, err = anonymous.Get(ctx, "/private")
		require.ErrorIs(t, err, client.ErrNoAuth)
		names, _, err := anonymous.Children(ctx, "/")
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"zookeeper", "private"}, names)
		config, _, err := anonymous.Get(ctx, tree.ConfigPath)
		require.NoError(t, err)
		require.Empty(t, config, "the old members are not advertised")
	})
}

func TestBackupNeedsAQuorum(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader := cluster.Leader()
		cluster.Isolate(leader)
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		require.ErrorIs(t, cluster.Node(leader).Backup(ctx, io.Discard), context.DeadlineExceeded)
	})
}

func TestEveryTruncationAndFlippedByteOfABackupIsRefused(t *testing.T) {
	intact := smallBackup(t)
	parent := t.TempDir()
	damaged := [][]byte{append(bytes.Clone(intact), 0)}
	for i := range intact {
		flipped := bytes.Clone(intact)
		flipped[i] ^= 2
		damaged = append(damaged, intact[:i], flipped)
	}
	for i, file := range damaged {
		_, err := embed.Restore(t.Context(), bytes.NewReader(file), filepath.Join(parent, "new"), embed.RestoreOptions{})
		require.ErrorIs(t, err, embed.ErrDamagedBackup, "case %d", i)
	}
	require.Empty(t, filesIn(t, parent))
}

func TestRestoreRefusesBadOptionsAndLeavesNothing(t *testing.T) {
	intact, parent := smallBackup(t), t.TempDir()
	for want, o := range map[string]embed.RestoreOptions{
		"at least 1000": {EpochMargin: 1},
		"the id 256":    {ID: 256},
		"the epoch 429": {EpochMargin: 1<<32 - 1},
	} {
		_, err := embed.Restore(t.Context(), bytes.NewReader(intact), filepath.Join(parent, "new"), o)
		require.ErrorContains(t, err, want)
	}
	require.Empty(t, filesIn(t, parent))

	_, err := embed.Restore(t.Context(), bytes.NewReader(intact), parent, embed.RestoreOptions{})
	require.NoError(t, err, "an existing empty directory is accepted")
	_, err = embed.Restore(t.Context(), bytes.NewReader(intact), parent, embed.RestoreOptions{})
	require.ErrorContains(t, err, "is not empty")
}

// filesIn returns the size and the modification time of each entry in dir, by name.
func filesIn(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		files[entry.Name()] = fmt.Sprint(info.Size(), info.ModTime())
	}
	return files
}

func TestRescueContinuesFromOneSurvivorAndGrowsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		network, peers := transport.NewNetwork(), map[int]string{1: "n1:1", 2: "n2:1", 3: "n3:1"}
		run := func(id int, dir string, disk txnlog.FS) *embed.Node {
			return start(t, embed.Config{
				ID: id, Peers: peers, Dir: dir, FS: disk, SnapshotEvery: 8, Transport: network.Host(fmt.Sprint("n", id)),
			})
		}
		oldDir, newDir, oldDisk := t.TempDir(), filepath.Join(t.TempDir(), "new"), txnlog.NewMemFS()
		first, survivor, third := run(1, "", oldDisk), run(2, oldDir, nil), run(3, "", txnlog.NewMemFS())
		c := connect(t, survivor)
		written := newSequenceWriter(t, ctx, c)
		written.add(ctx, 20)
		require.NoError(t, c.Sync(ctx))
		mustCreate(t, ctx, c, "/lock", client.Ephemeral)
		_, err := embed.Rescue(ctx, oldDir, newDir, embed.RestoreOptions{})
		require.ErrorIs(t, err, txnlog.ErrLocked)

		// The other two nodes continue without the survivor, and make a write that it never sees.
		network.Isolate("n2")
		time.Sleep(2 * time.Second) // lets it lose any leadership, so that Close cannot log the end of its session
		require.NoError(t, survivor.Close())
		lost, err := connect(t, first).Set(ctx, "/", nil, tree.AnyVersion)
		require.NoError(t, err)
		require.NoError(t, first.Close())
		require.NoError(t, third.Close())
		network.Heal()

		before := filesIn(t, oldDir)
		rescued, err := embed.Rescue(ctx, oldDir, newDir, embed.RestoreOptions{})
		require.NoError(t, err)
		require.Equal(t, before, filesIn(t, oldDir))
		require.Equal(t, [3]int{2, 1, 1}, [3]int{rescued.ID, rescued.DroppedSessions, rescued.DroppedEphemerals})

		recovered := run(2, newDir, nil)
		third = run(3, "", txnlog.NewMemFS())
		c = connect(t, recovered)
		_, root, err := c.Get(ctx, "/")
		require.NoError(t, err)
		require.Greater(t, root.Pzxid, lost.Mzxid, "the lock was dropped in the new history")
		mustCreate(t, ctx, c, "/lock", client.Ephemeral)
		_, token, err := c.Get(ctx, "/lock")
		require.NoError(t, err)
		require.Greater(t, token.Czxid, root.Pzxid)

		old := run(1, "", oldDisk)
		short, cancelShort := context.WithTimeout(ctx, 3*time.Second)
		defer cancelShort()
		require.ErrorContains(t, old.Ready(short), "belongs to cluster")
		require.NoError(t, old.Close())

		first = run(1, "", txnlog.NewMemFS())
		time.Sleep(5 * time.Second)
		require.True(t, first.Status().Voter && third.Status().Voter)
		require.NoError(t, recovered.Close())
		written.verify(t, ctx, connect(t, third))
	})
}

func TestRescueStartsAboveTheHighestAcceptedEpoch(t *testing.T) {
	oldDir := t.TempDir()
	node := start(t, embed.Config{Dir: oldDir})
	mustCreate(t, t.Context(), connect(t, node), "/a")
	require.NoError(t, node.Close())
	log, err := txnlog.Open(oldDir, txnlog.Options{})
	require.NoError(t, err)
	require.NoError(t, log.SetEpochs(txnlog.Epochs{Accepted: 9000, Current: 1}))
	require.NoError(t, log.Close())

	rescued, err := embed.Rescue(t.Context(), oldDir, t.TempDir(), embed.RestoreOptions{})
	require.NoError(t, err)
	require.EqualValues(t, 9000+embed.DefaultEpochMargin, rescued.Epoch)
}

func TestRescueRefusesADirectoryWithoutHistory(t *testing.T) {
	oldDir := t.TempDir()
	_, err := embed.Rescue(t.Context(), oldDir, t.TempDir(), embed.RestoreOptions{})
	require.ErrorContains(t, err, "is not a data directory")
	require.Empty(t, filesIn(t, oldDir))

	log, err := txnlog.Open(oldDir, txnlog.Options{})
	require.NoError(t, err)
	require.NoError(t, log.Close())
	_, err = embed.Rescue(t.Context(), oldDir, t.TempDir(), embed.RestoreOptions{})
	require.ErrorContains(t, err, "holds no history")
}

func TestRestoredNodeGrowsByRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		dir, network := t.TempDir(), transport.NewNetwork()
		_, err := embed.Restore(ctx, bytes.NewReader(smallBackup(t)), dir, embed.RestoreOptions{})
		require.NoError(t, err)
		recovered := start(t, embed.Config{
			ID: 1, Peers: map[int]string{1: "n1:1"}, DynamicMembership: true, Dir: dir, Transport: network.Host("n1"),
		})
		newcomer := start(t, embed.Config{
			ID: 2, Peers: map[int]string{1: "n1:1", 2: "n2:1"}, DynamicMembership: true,
			FS: txnlog.NewMemFS(), Transport: network.Host("n2"),
		})
		require.NoError(t, newcomer.Ready(ctx))
		grown, err := recovered.ChangeMembers(ctx, func(m embed.Membership) ([]embed.Member, error) {
			return append(m.Members, embed.Member{ID: 2, Addr: "n2:1"}), nil
		})
		require.NoError(t, err)
		require.Equal(t, []embed.Member{{ID: 1, Addr: "n1:1"}, {ID: 2, Addr: "n2:1"}}, grown.Members)
		require.True(t, znodeExists(t, ctx, connect(t, newcomer), "/a"))
	})
}

func TestRestoredNodeIsListedWithItsClientAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		const line = "server.1=n1:1:2:participant;n1:2181"
		dir := t.TempDir()
		_, err := embed.Restore(ctx, bytes.NewReader(smallBackup(t)), dir, embed.RestoreOptions{})
		require.NoError(t, err)
		node := start(t, embed.Config{
			ID: 1, Peers: map[int]string{1: "n1:1"}, DynamicMembership: true, Dir: dir,
			Transport: transport.NewNetwork().Host("n1"), ClientPort: embed.ClientPort{Members: []string{line}},
		})
		c := connect(t, node)
		wantListed := func() {
			time.Sleep(time.Second)
			config, _, err := c.Get(ctx, tree.ConfigPath)
			require.NoError(t, err)
			require.Contains(t, string(config), line)
		}
		wantListed()

		_, err = node.ChangeMembers(ctx, func(m embed.Membership) ([]embed.Member, error) {
			return append(m.Members, embed.Member{ID: 2, Addr: "n2:1", Observer: true}), nil
		})
		require.NoError(t, err)
		wantListed()
	})
}
