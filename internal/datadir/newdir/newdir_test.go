package newdir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/internal/datadir/newdir"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/txnlog"
)

// A server disconnects a client that has seen a later zxid than its own, so the state must start in the new
// epoch.
func TestStateIsInTheNewEpochBeforeAnyWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	epoch, err := newdir.Make(dir, state.New(), newdir.Options{ID: 3, LastEpoch: 5, Margin: 10})
	require.NoError(t, err)
	require.EqualValues(t, 15, epoch)

	log, err := txnlog.OpenReadOnly(dir)
	require.NoError(t, err)
	defer log.Close()
	history, err := backup.Replay{}.Run(log)
	require.NoError(t, err)
	require.EqualValues(t, txnlog.NewZxid(15, 1), history.State.Zxid)
	require.Equal(t, txnlog.Epochs{Accepted: 15, Current: 15}, log.Recovered().Epochs)
}

func TestEpochMustRise(t *testing.T) {
	_, err := newdir.Make(t.TempDir(), state.New(), newdir.Options{ID: 1, LastEpoch: 5, Margin: 0})
	require.ErrorContains(t, err, "margin")
}

func TestDataGoesWhereALinkPoints(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "volume")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	_, err := newdir.Make(link, state.New(), newdir.Options{ID: 1, LastEpoch: 5, Margin: 10})
	require.ErrorContains(t, err, "which does not exist")

	require.NoError(t, os.Mkdir(target, 0o700))
	_, err = newdir.Make(link, state.New(), newdir.Options{ID: 1, LastEpoch: 5, Margin: 10})
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(target, "meta"))
	require.FileExists(t, filepath.Join(link, "meta"))
}
