package txnlog_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func TestReopeningReturnsWhatWasStored(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		id := f.Recovered().DiskID
		require.NotZero(t, id)
		require.Equal(t, txnlog.Recovered{DiskID: id}, f.Recovered())

		records := slices.Concat(recordRange(1, 1, 20), recordRange(3, 1, 4))
		records[1].Control, records[21].Control = true, true
		f.add(records[:18])
		require.NoError(t, f.Append(records[18:], zxid(1, 19)))
		require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 4, Current: 3}))
		f.snapshot(zxid(1, 8))
		require.Equal(t, records, f.read(0, noPin))

		require.Equal(t, txnlog.Recovered{
			DiskID:    id,
			Epochs:    txnlog.Epochs{Accepted: 4, Current: 3},
			Snapshot:  zxid(1, 8),
			Base:      zxid(1, 6),
			Ends:      []txnlog.Zxid{zxid(1, 20), zxid(3, 4)},
			Committed: zxid(1, 19),
			Controls:  records[21:22],
		}, f.reopen())
		require.Equal(t, records[6:], f.read(zxid(1, 6), noPin))
		_, err := f.Read(zxid(1, 5), noPin, 1)
		require.ErrorIs(t, err, txnlog.ErrPurged)
	})
}

func TestADirectoryHasOneUserAtATime(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		_, err := txnlog.Open(f.dir, f.options)
		require.ErrorIs(t, err, txnlog.ErrLocked)
		require.ErrorIs(t, txnlog.Quarantine(f.dir, f.options), txnlog.ErrLocked)

		require.NoError(t, f.Close())
		require.NoError(t, f.Close())
		require.ErrorContains(t, f.Append(recordRange(1, 1, 1), 0), "closed")
		f.open()
	})
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	f := onDisk(t, 1<<10)
	f.add(recordRange(1, 1, 1))
	f.snapshot(zxid(1, 1))
	modes := map[string]fs.FileMode{}
	for _, path := range append(f.files(""), f.dir, filepath.Join(f.dir, "lock")) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		modes[info.Name()] = info.Mode().Perm()
	}
	require.Equal(t, map[string]fs.FileMode{
		"data": 0o700, "lock": 0o600, "meta": 0o600, "marker-1": 0o600,
		"log-0000000100000001-1": 0o600, "snapshot-0000000100000001-0": 0o600,
	}, modes)
}

func TestAppendRefusesAGapAndCarriesOn(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(2, 1, 2))
	for _, records := range [][]txnlog.Record{
		recordRange(2, 2, 3), recordRange(2, 4, 4), recordRange(1, 1, 1), recordRange(3, 2, 2), {{}},
		slices.Concat(recordRange(2, 3, 3), recordRange(2, 5, 5)),
	} {
		require.ErrorContains(t, f.Append(records, 0), "does not follow")
	}
	f.add(recordRange(2, 3, 3))
	require.Equal(t, recordRange(2, 1, 3), f.read(0, noPin))
}

func TestAppendTakesOneSyncAndSetEpochsOneForEachCopy(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 1))
	want := []faultfs.Op{faultfs.Write, faultfs.Sync}
	require.Equal(t, want, f.recordOps(func() { require.NoError(t, f.Append(recordRange(1, 2, 5), 0)) }))
	promise := func() { require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 2})) }
	require.Equal(t, slices.Concat(want, want), f.recordOps(promise))
	require.Empty(t, f.recordOps(promise))
}

func TestACommitHintNeverPassesTheLastRecord(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.Append(recordRange(1, 1, 2), zxid(1, 9)))
	f.add(recordRange(1, 3, 5))
	require.Equal(t, zxid(1, 2), f.crashed().open().Recovered().Committed)
	require.NoError(t, f.Append(nil, zxid(1, 4)))
	require.Equal(t, zxid(1, 4), f.crashed().open().Recovered().Committed)
}

func TestABatchMayBeLargerThanASegment(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		records := recordRange(1, 1, 3)
		records[1].Data = bytes.Repeat([]byte("big"), 200_000)
		f.prepare()
		f.add(records)
		f.reopen()
		require.Equal(t, records, f.read(0, noPin))
	})
}

func TestReadKeepsToItsRangeAndBudget(t *testing.T) {
	f := inMemory(t)
	records := slices.Concat(recordRange(1, 1, 30), recordRange(2, 1, 5))
	for batch := range slices.Chunk(records, 4) {
		require.NoError(t, f.Append(batch, 0))
	}
	require.Equal(t, records[5:33], f.read(zxid(1, 5), zxid(2, 3)))
	require.Empty(t, f.read(zxid(1, 5), zxid(1, 5)))
	for maxBytes, want := range map[int]int{-1: 1, 0: 1, 150: 1, 1500: 14} {
		got, err := f.Read(zxid(1, 2), noPin, maxBytes)
		require.NoError(t, err)
		require.Equal(t, records[2:2+want], got)
	}
	_, err := f.Read(zxid(2, 5), noPin, 1)
	require.ErrorContains(t, err, "no durable record")
}

func TestReadSeeksToItsRecordsWithOneDiskRead(t *testing.T) {
	f := unopened(t, txnlog.NewMemFS())
	f.options.SegmentSize = 0
	records := recordRange(1, 1, 3000)
	f.open().add(records)
	for range 2 {
		for i := 0; i < len(records); i += 7 {
			ops := f.recordOps(func() { require.Equal(t, records[i:i+1], f.read(records[i].Zxid-1, records[i].Zxid)) })
			require.Equal(t, []faultfs.Op{faultfs.Open, faultfs.Read}, ops)
		}
		f.reopen()
	}
	// Corruption early in the segment does not affect a read of later records.
	f.edit(f.files("log")[0], func(file txnlog.File) error {
		_, err := file.WriteAt([]byte("bad"), firstBatch+50)
		return err
	})
	require.Equal(t, records[100:], f.read(zxid(1, 100), noPin))
	_, err := f.Read(0, noPin, 1)
	require.ErrorAs(t, err, new(*txnlog.DamageError))
}

func TestRecordsAppendedAfterATruncationSurvive(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.Append(recordRange(1, 1, 5), 0))
		f.add(recordRange(1, 6, 30))
		require.NoError(t, f.Truncate(zxid(1, 3)))
		require.Equal(t, recordRange(1, 1, 3), f.read(0, noPin))
		f.add(recordRange(2, 1, 2))

		require.Equal(t, []txnlog.Zxid{zxid(1, 3), zxid(2, 2)}, f.reopen().Ends)
		require.Equal(t, slices.Concat(recordRange(1, 1, 3), recordRange(2, 1, 2)), f.read(0, noPin))
		require.NoError(t, f.Truncate(0))
		require.Empty(t, f.reopen().Ends)
	})
}

func TestTruncateRefusesAZxidBelowTheSnapshotOrNotInTheLog(t *testing.T) {
	f := inMemory(t)
	f.add(slices.Concat(recordRange(1, 1, 4), recordRange(3, 1, 2)))
	f.snapshot(zxid(1, 2))
	require.ErrorContains(t, f.Truncate(zxid(1, 1)), "below the snapshot")
	for _, z := range []txnlog.Zxid{zxid(1, 5), zxid(2, 1), zxid(3, 0), zxid(3, 3)} {
		require.ErrorContains(t, f.Truncate(z), "does not hold")
	}
	require.NoError(t, f.Truncate(zxid(1, 2)))
}

func TestTheFirstFailedWriteOrSyncIsFinal(t *testing.T) {
	changes := map[string]func(*fixture) error{
		"append":   func(f *fixture) error { return f.Append(recordRange(1, 4, 4), 0) },
		"truncate": func(f *fixture) error { return f.Truncate(zxid(1, 2)) },
		"epochs":   func(f *fixture) error { return f.SetEpochs(txnlog.Epochs{Accepted: 1}) },
		"snapshot": func(f *fixture) error {
			w, err := f.CreateSnapshot(zxid(1, 2))
			if err != nil {
				return err
			}
			return w.Commit()
		},
	}
	for name, change := range changes {
		for _, op := range []faultfs.Op{faultfs.Write, faultfs.Sync} {
			t.Run(name+"/"+string(op), func(t *testing.T) {
				f := inMemory(t)
				f.add(recordRange(1, 1, 3))
				f.failOnce(op)
				require.ErrorIs(t, change(f), errInjected)

				require.Empty(t, f.recordOps(func() {
					for _, later := range changes {
						require.ErrorIs(t, later(f), errInjected)
					}
					_, err := f.Purge(1, noPin)
					require.ErrorIs(t, err, errInjected)
					_, err = f.Prepare()
					require.ErrorIs(t, err, errInjected)
					require.False(t, f.WantsPrepare())
					require.NoError(t, f.Close())
				}))
			})
		}
	}
}

func TestOpenMakesDurableWhatAKilledProcessLeftUnsynced(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 1))
	f.failOnce(faultfs.Sync)
	require.Error(t, f.Append(recordRange(1, 2, 2), 0))

	require.Equal(t, zxid(1, 2), lastOf(f.reopen()))
	require.Equal(t, recordRange(1, 1, 2), f.crashed().open().read(0, noPin))
}

func TestUnrelatedFilesAreLeftAlone(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		names := []string{"myid", "log.100000001", "log-old", "snapshot-1-1", "spare-01", "meta.bak"}
		for _, name := range names {
			f.store(filepath.Join(f.dir, name), []byte(name))
		}
		require.NoError(t, f.options.FS.MkdirAll(filepath.Join(f.dir, "lost+found")))
		f.add(recordRange(1, 1, 9))
		f.install(zxid(2, 1))
		f.reopen()
		require.NoError(t, f.Close())
		require.NoError(t, txnlog.Quarantine(f.dir, f.options))
		f.open()

		require.Len(t, f.files("lost+found"), 1)
		for _, name := range names {
			require.Equal(t, name, string(f.load(filepath.Join(f.dir, name))))
		}
	})
}
