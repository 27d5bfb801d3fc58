package txnlog_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
)

// crashedCopy returns a directory as a killed process leaves it. The log has nine records, and snapshots at
// the third and the sixth.
func crashedCopy(t *testing.T) string {
	live, copied := t.TempDir(), t.TempDir()
	log, err := txnlog.Open(live, txnlog.Options{SegmentSize: firstBatch + 3*batchSize, BlockSize: blockSize})
	require.NoError(t, err)
	defer log.Close()
	for counter := uint32(1); counter <= 9; counter++ {
		z := txnlog.NewZxid(1, counter)
		require.NoError(t, log.Append([]txnlog.Record{{Zxid: z, Data: bytes.Repeat([]byte{1}, 100)}}, 0))
		if counter == 3 || counter == 6 {
			w, err := log.CreateSnapshot(z)
			require.NoError(t, err)
			require.NoError(t, w.Commit())
		}
	}
	_, err = txnlog.OpenReadOnly(live)
	require.ErrorIs(t, err, txnlog.ErrLocked)
	require.NoError(t, os.CopyFS(copied, os.DirFS(live)))
	return copied
}

func TestReadOnlyLogReadsAnUnclosedTailAndRefusesChanges(t *testing.T) {
	dir := crashedCopy(t)
	log, err := txnlog.OpenReadOnly(dir)
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Verify())
	records, err := log.Read(txnlog.NewZxid(1, 6), txnlog.NewZxid(1, 9), 1<<20)
	require.NoError(t, err)
	require.Len(t, records, 3)
	require.ErrorContains(t, log.SetEpochs(txnlog.Epochs{Accepted: 2}), "only for reading")
	_, err = txnlog.Open(dir, txnlog.Options{})
	require.ErrorIs(t, err, txnlog.ErrLocked)
}

func TestVerifyFindsDamageInFilesThatOpenDoesNotNeed(t *testing.T) {
	offsets := map[string]int{"log-0000000100000001-1": firstBatch + 50, "snapshot-0000000100000003-0": 22}
	for name, offset := range offsets {
		dir := crashedCopy(t)
		path := filepath.Join(dir, name)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		content[offset] ^= 1
		require.NoError(t, os.WriteFile(path, content, 0o600))
		log, err := txnlog.OpenReadOnly(dir)
		require.NoError(t, err)
		damage, found := errors.AsType[*txnlog.DamageError](log.Verify())
		require.True(t, found, name)
		require.Equal(t, path, damage.File)
		require.NoError(t, log.Close())
	}
}

func TestReadSegmentFileReadsAShortenedFileUpToTheDamage(t *testing.T) {
	path := filepath.Join(crashedCopy(t), "log-0000000100000001-1")
	count := 0
	counter := func(records []txnlog.Record) error {
		count += len(records)
		return nil
	}
	require.NoError(t, txnlog.ReadSegmentFile(path, counter))
	require.Equal(t, 3, count)

	count = 0
	require.NoError(t, os.Truncate(path, firstBatch+batchSize+50))
	require.ErrorContains(t, txnlog.ReadSegmentFile(path, counter), "cut short")
	require.Equal(t, 1, count)
}
