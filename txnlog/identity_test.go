package txnlog_test

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// withoutIdentities hides that f's file system is an Identifier.
func (f *fixture) withoutIdentities() *fixture {
	f.options.FS = faultfs.Wrap(struct{ txnlog.FS }{f.options.FS}, func(faultfs.Op, string) error { return nil })
	return f
}

// replace gives a file a new identity, as rsync does.
func (f *fixture) replace(path string) {
	f.store(path+".tmp", f.load(path))
	require.NoError(f.t, f.options.FS.Rename(path+".tmp", path))
}

func TestCopiedStaysSetUntilSetIdentity(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 9))
	g := unopened(t, f.mem.Copy()).open()
	require.True(t, g.Recovered().Copied)
	require.Equal(t, f.Recovered().DiskID, g.Recovered().DiskID)
	require.Equal(t, recordRange(1, 1, 9), g.read(0, noPin))
	require.True(t, g.reopen().Copied)
	require.False(t, f.reopen().Copied)

	require.ErrorContains(t, g.SetIdentity(0, nil), "zero")
	require.ErrorContains(t, g.SetIdentity(7, randomBytes(txnlog.MaxIdentitySize+1)), "over the limit")
	require.NoError(t, g.SetIdentity(7, randomBytes(txnlog.MaxIdentitySize)))
	found := g.crashed().open().Recovered()
	require.False(t, found.Copied)
	require.EqualValues(t, 7, found.DiskID)
	require.Equal(t, randomBytes(txnlog.MaxIdentitySize), found.Identity)
	require.True(t, unopened(t, g.mem.Copy()).open().Recovered().Copied)
}

func TestOnARealDiskACopyIsNoticedAndARenameIsNot(t *testing.T) {
	f := onDisk(t, segmentSize)
	f.add(recordRange(1, 1, 9))
	require.NoError(t, f.Close())
	require.NoError(t, os.Rename(f.dir, f.dir+"-moved"))
	require.NoError(t, os.CopyFS(f.dir, os.DirFS(f.dir+"-moved")))
	require.True(t, f.open().Recovered().Copied)
	f.dir += "-moved"
	require.False(t, f.reopen().Copied)
}

func TestAnOldCopyPutBackOverTheFilesIsNoticed(t *testing.T) {
	for _, whileRunning := range []bool{true, false} {
		f := inMemory(t)
		f.add(recordRange(1, 1, 2))
		old := f.contents()
		if !whileRunning {
			require.NoError(t, f.Close())
			old = f.contents()
			f.open()
		}
		f.add(recordRange(1, 3, 4))
		if whileRunning {
			require.NoError(t, f.Close())
		}
		f = f.crashed()
		for path, data := range old {
			f.store(path, data)
		}
		require.True(t, f.open().Recovered().Copied)
	}
}

func TestAnyOneReplacedFileShowsACopy(t *testing.T) {
	for _, prefix := range []string{"meta", "log", "marker"} {
		onEachFS(t, func(t *testing.T, f *fixture) {
			f.add(recordRange(1, 1, 2))
			require.NoError(t, f.Close())
			f.replace(f.files(prefix)[0])
			require.True(t, f.open().Recovered().Copied, prefix)
		})
	}
}

func TestWithoutFileIdentitiesNoCopyIsReported(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 2))
	g := unopened(t, f.mem.Copy()).withoutIdentities().open()
	require.False(t, g.Recovered().Copied)
	require.False(t, unopened(t, g.mem.Copy()).open().Recovered().Copied)
}

func TestNotesSurviveAQuarantineAndTheIdentityDoesNot(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		require.ErrorContains(t, f.SaveNotes(randomBytes(txnlog.MaxNotesSize+1)), "over the limit")
		require.NoError(t, f.SaveNotes(randomBytes(txnlog.MaxNotesSize)))
		require.NoError(t, f.SetIdentity(7, []byte("who")))
		require.NoError(t, f.Close())
		require.NoError(t, txnlog.Quarantine(f.dir, f.options))
		require.Equal(t, randomBytes(txnlog.MaxNotesSize), f.open().Recovered().Notes)
		require.Nil(t, f.Recovered().Identity)

		f.flip(f.files("notes")[0], 100)
		require.Nil(t, f.reopen().Notes)
	})
}

func TestNotesAreReplacedAtomicallyAndAFailureIsNotFinal(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.SaveNotes([]byte("old")))
	f.failOnce(faultfs.Write)
	require.ErrorIs(t, f.SaveNotes([]byte("lost")), errInjected)
	require.Empty(t, f.files("incomplete"))

	r := seeded(1)
	f.before = func(faultfs.Op, string) error {
		for range 8 {
			found := unopened(t, f.mem.AfterCrash(r)).open().Recovered()
			require.Contains(t, []string{"old", "new"}, string(found.Notes))
		}
		return nil
	}
	require.NoError(t, f.SaveNotes([]byte("new")))
	require.Equal(t, "new", string(f.crashed().open().Recovered().Notes))
}

func TestARemovedFileFailsTheLog(t *testing.T) {
	for _, prefix := range []string{"meta", "log"} {
		for _, f := range []*fixture{inMemory(t), unopened(t, txnlog.NewMemFS()).withoutIdentities().open()} {
			f.add(recordRange(1, 1, 2))
			require.NoError(t, f.CheckPresent())
			path := f.files(prefix)[0]
			f.remove(path)
			require.ErrorContains(t, f.CheckPresent(), filepath.Base(path))
			require.ErrorContains(t, f.Append(recordRange(1, 3, 3), 0), "has been removed")
		}
	}
}

func TestARemovedOrReplacedDirectoryFailsTheLog(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot remove or rename a directory with open files")
	}
	for want, interfere := range map[string]func(dir string){
		"has been removed": func(dir string) { require.NoError(t, os.RemoveAll(dir)) },
		"or renamed":       func(dir string) { require.NoError(t, os.Rename(dir, dir+"-old")) },
		"has been replaced": func(dir string) {
			require.NoError(t, os.Rename(dir, dir+"-old"))
			require.NoError(t, os.CopyFS(dir, os.DirFS(dir+"-old")))
		},
	} {
		f := onDisk(t, segmentSize)
		f.add(recordRange(1, 1, 2))
		interfere(f.dir)
		require.ErrorContains(t, f.CheckPresent(), want)
		require.ErrorContains(t, f.Append(recordRange(1, 3, 3), 0), want)
	}
}

func TestCheckPresentIgnoresTransientErrorsAndTruncations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 9))
		f.before = func(faultfs.Op, string) error { return syscall.EMFILE }
		require.NoError(t, f.CheckPresent())

		resume := f.stall(faultfs.Identify, "log-", func() { assert.NoError(t, f.CheckPresent()) })
		require.NoError(t, f.Truncate(zxid(1, 2)))
		resume()
	})
}
