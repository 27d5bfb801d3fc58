package embed_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

func touch(t *testing.T, disk txnlog.FS, path string) {
	require.NoError(t, disk.MkdirAll(filepath.Dir(path)))
	file, err := disk.Create(path)
	require.NoError(t, err)
	require.NoError(t, file.Close())
}

func TestStartRefusesToServeAnEmptyTreeBesideRealData(t *testing.T) {
	for name, want := range map[string]string{
		"version-2/snapshot.0":     "holds ZooKeeper's data",
		"version-2/snapshot.1f.gz": "holds ZooKeeper's data",
		"log.100000001":            "holds ZooKeeper's data",
		"restore.unfinished":       "holds an unfinished restore",
	} {
		for _, configured := range []txnlog.FS{nil, txnlog.NewMemFS()} {
			disk := configured
			if disk == nil {
				disk = txnlog.OS()
			}
			dir := t.TempDir()
			touch(t, disk, filepath.Join(dir, name))

			_, err := embed.Start(embed.Config{Dir: dir, FS: configured})
			require.ErrorContains(t, err, want)
			names, err := disk.List(dir)
			require.NoError(t, err)
			require.Len(t, names, 1, "Start created a file")
		}
	}
}

func TestNodeWithItsOwnHistoryStartsBesideZooKeepersFiles(t *testing.T) {
	cfg := embed.Config{Dir: t.TempDir()}
	node := start(t, cfg)
	mustCreate(t, t.Context(), connect(t, node), "/a")
	require.NoError(t, node.Close())
	touch(t, txnlog.OS(), filepath.Join(cfg.Dir, "version-2", "snapshot.0"))

	_, _, err := connect(t, start(t, cfg)).Get(t.Context(), "/a")
	require.NoError(t, err)
}

func TestRescueIntoASubdirectoryLeavesTheOldFilesAlone(t *testing.T) {
	oldDir := t.TempDir()
	node := start(t, embed.Config{Dir: oldDir})
	mustCreate(t, t.Context(), connect(t, node), "/a")
	require.NoError(t, node.Close())
	before := filesIn(t, oldDir)

	newDir := filepath.Join(oldDir, "rescued")
	_, err := embed.Rescue(t.Context(), oldDir, newDir, embed.RestoreOptions{})
	require.NoError(t, err)
	after := filesIn(t, oldDir)
	delete(after, "rescued")
	require.Equal(t, before, after)
	_, _, err = connect(t, start(t, embed.Config{Dir: newDir})).Get(t.Context(), "/a")
	require.NoError(t, err)
}

func TestRescueRefusesAnUnfinishedRestoreAsItsSource(t *testing.T) {
	oldDir := t.TempDir()
	touch(t, txnlog.OS(), filepath.Join(oldDir, "restore.unfinished"))
	_, err := embed.Rescue(t.Context(), oldDir, t.TempDir(), embed.RestoreOptions{})
	require.ErrorContains(t, err, "holds an unfinished restore")
}
