package newdir_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/datadir/newdir"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

const (
	lastEpoch = 5
	margin    = 10

	// These variables make the test binary fill a directory, and exit abruptly before the given step.
	dirVariable  = "ZOOID_TEST_FILL_DIR"
	stepVariable = "ZOOID_TEST_FILL_STEP"
	crashStatus  = 9
)

func TestMain(m *testing.M) {
	dir := os.Getenv(dirVariable)
	if dir == "" {
		m.Run()
		return
	}
	step, err := strconv.Atoi(os.Getenv(stepVariable))
	if err == nil {
		err = fillUntil(dir, step, func() error {
			os.Exit(crashStatus)
			return nil
		})
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func makeIn(dir string) error {
	_, err := newdir.Make(dir, state.New(), newdir.Options{ID: 1, LastEpoch: lastEpoch, Margin: margin})
	return err
}

// fillUntil fills dir with a node's data. It calls fault before the disk operation with the index step, and
// an error from fault fails that operation.
func fillUntil(dir string, step int, fault func() error) error {
	disk := faultfs.Wrap(txnlog.OS(), func(faultfs.Op, string) error {
		step--
		if step == -1 {
			return fault()
		}
		return nil
	})
	return newdir.Fill(disk, dir, makeIn)
}

// crashAt fills dir in a child process that exits before the given step. It returns false if the run
// finished first.
func crashAt(t *testing.T, dir string, step int) bool {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), dirVariable+"="+dir, stepVariable+"="+strconv.Itoa(step), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err == nil {
		return false
	}
	require.Equal(t, crashStatus, cmd.ProcessState.ExitCode(), "%v: %s", err, out)
	return true
}

// volume returns a directory that holds files typical of an operator's volume, and its contents.
func volume(t *testing.T) (dir string, files map[string]string) {
	dir = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	put(t, dir, "myid", "zoo.cfg", ".snapshot/hourly/meta")
	return dir, contents(t, dir)
}

func put(t *testing.T, dir string, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(name), 0o600))
	}
}

// contents returns the mode, size and checksum of dir and of everything below it.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		var data []byte
		if !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(dir, name))
		}
		files[name] = fmt.Sprintf("%v %d %x", info.Mode(), len(data), crc32.ChecksumIEEE(data))
		return err
	})
	require.NoError(t, err)
	return files
}

func startOn(dir string) (*embed.Node, error) {
	return embed.Start(embed.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
}

// requireRestored checks that a node started on dir serves the restored history, and not an empty one.
func requireRestored(t *testing.T, dir string) {
	t.Helper()
	require.NoDirExists(t, filepath.Join(dir, "restore.tmp"))
	// A restored node waits for over a second before it starts, which takes no real time in a bubble.
	synctest.Test(t, func(t *testing.T) {
		node, err := startOn(dir)
		require.NoError(t, err)
		defer node.Close()
		require.NoError(t, node.Ready(t.Context()))
		require.Greater(t, node.Status().Epoch, uint32(lastEpoch+margin))
	})
}

func TestOtherFilesAndTheModeAreKept(t *testing.T) {
	dir, _ := volume(t)
	require.NoError(t, os.Chmod(dir, 0o750))
	before := contents(t, dir)
	require.NoError(t, makeIn(dir))
	require.Subset(t, contents(t, dir), before)
	requireRestored(t, dir)
}

func TestDataIsRefusedAndLeftAlone(t *testing.T) {
	for name, want := range map[string]string{
		"meta":                        "holds a node's data",
		"meta.quarantine":             "holds a node's data",
		"log-0000000100000001-1":      "holds a node's data",
		"snapshot-0000000100000001-0": "holds a node's data",
		"version-2/log.1":             "holds ZooKeeper's data",
		"snapshot.0":                  "holds ZooKeeper's data",
		"lock/mine":                   "is in the way",
		"restore.unfinished/mine":     "is in the way",
		"restore.tmp/mine":            "is in the way",
	} {
		dir := t.TempDir()
		put(t, dir, name)
		before := contents(t, dir)
		require.ErrorContains(t, makeIn(dir), want)
		require.Equal(t, before, contents(t, dir))
	}
}

func TestDataThatTheMarkerDoesNotListIsStillRefused(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "restore.unfinished", "meta")
	require.ErrorContains(t, makeIn(dir), "holds a node's data")
}

func TestADirectoryInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	node, err := startOn(dir)
	require.NoError(t, err)
	defer node.Close()
	err = makeIn(dir)
	require.ErrorIs(t, err, txnlog.ErrLocked)
	require.ErrorContains(t, err, "stop the node")
}

func TestADirectoryThatIsBeingFilledIsRefusedToOthers(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, newdir.Fill(txnlog.OS(), dir, func(scratch string) error {
		_, err := startOn(dir)
		require.ErrorContains(t, err, "unfinished restore")
		require.ErrorIs(t, makeIn(dir), txnlog.ErrLocked)
		return makeIn(scratch)
	}))
	requireRestored(t, dir)
}

func TestAnErrorAtAnyStepLeavesTheDirectoryAsItWas(t *testing.T) {
	errInjected := errors.New("injected")
	for _, below := range []string{".", "not/yet"} {
		dir, before := volume(t)
		step := 0
		for ; ; step++ {
			err := fillUntil(filepath.Join(dir, below), step, func() error { return errInjected })
			if err == nil {
				break
			}
			require.ErrorIs(t, err, errInjected)
			require.Equal(t, before, contents(t, dir), "step %d", step)
		}
		require.Positive(t, step)
		requireRestored(t, filepath.Join(dir, below))
	}
}

// requireRecovery checks a directory after a crash, and reports whether the crash left it unfinished.
func requireRecovery(t *testing.T, dir string, before map[string]string) (unfinished bool) {
	after := contents(t, dir)
	delete(after, "lock")
	_, unfinished = after["restore.unfinished"]
	_, hasMeta := after["meta"]
	switch {
	case unfinished:
		_, err := startOn(dir)
		require.ErrorContains(t, err, "run it again")
		_, err = newdir.Make(dir, state.New(), newdir.Options{ID: 256, LastEpoch: lastEpoch, Margin: margin})
		require.ErrorContains(t, err, "the id 256")
		_, err = startOn(dir)
		require.ErrorContains(t, err, "run it again", "a failed run must not make the directory look empty")
		require.NoError(t, makeIn(dir))
	case !hasMeta:
		require.Equal(t, before, after)
		require.NoError(t, makeIn(dir))
	}
	requireRestored(t, dir)
	require.Subset(t, contents(t, dir), before)
	return unfinished
}

func TestAfterACrashAtAnyStepNoNodeStartsUntilItHasRunAgain(t *testing.T) {
	lastUnfinished := 0
	for step := 0; ; step++ {
		dir, before := volume(t)
		if !crashAt(t, dir, step) {
			break
		}
		if requireRecovery(t, dir, before) {
			lastUnfinished = step
		}
	}
	require.Positive(t, lastUnfinished)

	// Crash the first run where it leaves the most behind, and then crash the second run at each step.
	for step := 0; ; step++ {
		dir, before := volume(t)
		crashAt(t, dir, lastUnfinished)
		if !crashAt(t, dir, step) {
			break
		}
		requireRecovery(t, dir, before)
	}
}
