package txnlog_test

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
)

func TestFileSystemsBehaveAlike(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		disk := f.options.FS
		a, b := filepath.Join(f.dir, "a"), filepath.Join(f.dir, "b")
		_, err := disk.Open(a)
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, err = disk.Create(filepath.Join(a, "child"))
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorIs(t, disk.Remove(a), fs.ErrNotExist)
		require.ErrorIs(t, disk.Rename(a, b), fs.ErrNotExist)

		f.store(a, []byte("emptied by the next create"))
		f.store(a, []byte("hello"))
		f.store(b, []byte("replaced"))
		require.NoError(t, disk.Rename(a, b))
		require.Empty(t, f.files("a"))

		file, err := disk.Open(b)
		require.NoError(t, err)
		require.NoError(t, file.Truncate(2))
		require.NoError(t, file.Preallocate(6))
		require.NoError(t, file.Preallocate(1))
		_, err = file.WriteAt([]byte("!"), 4)
		require.NoError(t, err)
		buf := []byte("12345678")
		n, err := file.ReadAt(buf, 0)
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, "he\x00\x00!\x00", string(buf[:n]))
		require.NoError(t, file.Close())
		require.ErrorIs(t, file.Truncate(0), fs.ErrClosed)
	})
}

// halfSynced returns a directory with two files. File "a" has two synced sectors of "o", overwritten with
// "n" but not synced again. File "b" has synced data, but its name is not synced.
func halfSynced(t *testing.T) *fixture {
	f := unopened(t, txnlog.NewMemFS())
	require.NoError(t, f.mem.MkdirAll(f.dir))
	a, b := filepath.Join(f.dir, "a"), filepath.Join(f.dir, "b")
	f.store(a, bytes.Repeat([]byte("o"), 1024))
	f.edit(a, txnlog.File.Sync)
	require.NoError(t, f.mem.SyncDir(f.dir))
	f.edit(a, func(file txnlog.File) error {
		_, err := file.WriteAt(bytes.Repeat([]byte("n"), 1024), 0)
		return err
	})
	f.store(b, []byte("b"))
	f.edit(b, txnlog.File.Sync)
	return f
}

// outline summarises the content of all the files, in order, with one letter for each sector of identical
// bytes.
func outline(f *fixture) string {
	var s strings.Builder
	for _, path := range f.files("") {
		for sector := range slices.Chunk(f.load(path), 512) {
			s.Write(slices.Compact(sector))
		}
	}
	return s.String()
}

func TestAfterCrashWithoutRandomnessLosesAllThatIsUnsynced(t *testing.T) {
	f := halfSynced(t)
	crashed := f.crashed()
	require.Equal(t, "oo", outline(crashed))
	crashed.store(crashed.files("a")[0], []byte("x"))
	require.Equal(t, "nnb", outline(f), "the original is independent")

	f.store(f.files("a")[0], []byte("x"))
	f.remove(f.files("a")...)
	require.Equal(t, "oo", outline(f.crashed()))
	require.NoError(t, f.mem.SyncDir(f.dir))
	require.Equal(t, "b", outline(f.crashed()))
}

func TestAfterCrashTearsBySectorAsTheSeedDecides(t *testing.T) {
	f := halfSynced(t)
	outcomes := map[string]bool{}
	for seed := range uint64(200) {
		outcome := outline(unopened(t, f.mem.AfterCrash(seeded(seed))))
		require.Equal(t, outcome, outline(unopened(t, f.mem.AfterCrash(seeded(seed)))))
		outcomes[outcome] = true
	}
	require.Equal(t, []string{"nn", "nnb", "no", "nob", "on", "onb", "oo", "oob"}, slices.Sorted(maps.Keys(outcomes)))
}
