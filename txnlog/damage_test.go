package txnlog_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// afterCrashAndClose runs test twice on an unopened log of 20 records in four segments: once after a crash,
// and once after a clean close.
func afterCrashAndClose(t *testing.T, test func(*testing.T, *fixture)) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 20))
	t.Run("crashed", func(t *testing.T) { test(t, unopened(t, f.mem.AfterCrash(nil))) })
	require.NoError(t, f.Close())
	t.Run("closed", func(t *testing.T) { test(t, unopened(t, f.mem)) })
}

func TestLostFilesAreDamageAndNotAShorterHistory(t *testing.T) {
	const meta = 4 // the index of meta in paths, after the four segments
	for name, c := range map[string]struct {
		damage func(f *fixture, paths []string)
		blamed int // the index of the file that the error must name
	}{
		"newest segment": {func(f *fixture, p []string) { f.remove(p[3]) }, 3},
		"middle segment": {func(f *fixture, p []string) { f.remove(p[1]) }, 1},
		"oldest segment": {func(f *fixture, p []string) { f.remove(p[0]) }, 0},
		"all segments":   {func(f *fixture, p []string) { f.remove(p[:meta]...) }, 3},
		"empty middle":   {func(f *fixture, p []string) { f.store(p[2], nil) }, 2},
		"short middle":   {func(f *fixture, p []string) { f.store(p[2], f.load(p[2])[:500]) }, 2},
		"swapped":        {func(f *fixture, p []string) { f.store(p[2], f.load(p[1])) }, 2},
		"meta":           {func(f *fixture, p []string) { f.remove(p[meta]) }, meta},
		"empty meta":     {func(f *fixture, p []string) { f.store(p[meta], nil) }, meta},
	} {
		t.Run(name, func(t *testing.T) {
			afterCrashAndClose(t, func(t *testing.T, f *fixture) {
				paths := slices.Concat(f.files("log"), f.files("meta"))
				c.damage(f, paths)
				require.Equal(t, paths[c.blamed], f.requireOpenFails().File)
			})
		})
	}
}

func TestANewestSegmentShortenedToAnyLengthIsDamage(t *testing.T) {
	afterCrashAndClose(t, func(t *testing.T, f *fixture) {
		newest := f.files("log")[3]
		for size := f.size(newest) - 1; size >= 0; size-- {
			f.edit(newest, func(file txnlog.File) error { return file.Truncate(size) })
			_, err := txnlog.Open(f.dir, f.options)
			require.ErrorAs(t, err, new(*txnlog.DamageError))
		}
	})
}

func TestAnOutdatedMetaIsDamage(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 3))
	meta := f.files("meta")[0]
	old := f.load(meta)
	f.add(recordRange(1, 4, 9))
	f = f.crashed()
	f.store(meta, old)
	require.Equal(t, meta, f.requireOpenFails().File)
}

func TestABadBatchIsDamageIfAnotherFollowsAtAnyDistance(t *testing.T) {
	// Some of these sizes put the next header across the boundary between two of recovery's read windows.
	for size := 256<<10 - 80; size < 256<<10; size += 16 {
		f := unopened(t, txnlog.NewMemFS())
		f.options.SegmentSize = 1 << 19
		f.open().add([]txnlog.Record{{Zxid: 1, Data: make([]byte, size)}, {Zxid: 2}})
		f = f.crashed()
		f.flip(f.files("log")[0], firstBatch+2)
		require.EqualValues(t, firstBatch, f.requireOpenFails().Offset)
	}
}

func TestATornTailIsCutOffOnce(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 3))
	require.False(t, f.crashed().open().Recovered().TornTail)
	f = f.crashed()
	segment := f.files("log")[0]
	f.flip(segment, bytes.Index(f.load(segment), recordRange(1, 3, 3)[0].Data))

	require.True(t, f.open().Recovered().TornTail)
	f.add(recordRange(2, 1, 1))
	require.Len(t, f.files("log"), 2, "nothing is written over the torn batch's remains")
	f = f.crashed().open()
	require.False(t, f.Recovered().TornTail)
	require.Equal(t, slices.Concat(recordRange(1, 1, 2), recordRange(2, 1, 1)), f.read(0, noPin))
}

func TestASnapshotProvesThatABadLastBatchWasComplete(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 1))
	f.snapshot(zxid(1, 1))
	f = f.crashed()
	f.flip(f.files("log")[0], firstBatch+50)
	require.Contains(t, f.requireOpenFails().Reason, "lacks this snapshot's record")
}

func TestRecoveryFallsBackToAnOlderSnapshotIfTheLogReachesIt(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 20))
	f.snapshot(zxid(1, 8))
	f.snapshot(zxid(1, 16))
	snapshots := f.files("snapshot")

	purged := f.crashed().open()
	purged.purge(2, noPin)
	purged.flip(snapshots[1], 30)
	require.Equal(t, zxid(1, 8), purged.reopen().Snapshot)
	require.Equal(t, snapshots[1], purged.Recovered().BadSnapshots[0].File)
	require.NoError(t, purged.Close())
	purged.flip(snapshots[0], 30)
	require.Equal(t, snapshots[0], purged.requireOpenFails().File)
	purged.remove(snapshots[0])
	require.Contains(t, purged.requireOpenFails().Reason, "no snapshot covers the records up to 1.6")

	f.flip(snapshots[0], 30)
	f.flip(snapshots[1], 30)
	require.Zero(t, f.reopen().Snapshot)
	require.Equal(t, recordRange(1, 1, 20), f.read(0, noPin))
}

func TestRecoveryNeverFallsBackPastAnInstall(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 9))
	f.snapshot(zxid(1, 5))
	old := f.contents()
	f.install(zxid(2, 3))
	installed := f.files("snapshot")[0]
	require.NoError(t, f.Close())
	for path, data := range old { // as if their removal had been lost
		if filepath.Base(path) != "meta" {
			f.store(path, data)
		}
	}

	f.flip(installed, 30)
	require.Equal(t, installed, f.requireOpenFails().File)
	f.remove(installed)
	require.Equal(t, installed, f.requireOpenFails().File)
}

func TestOpenDoesNotScanSegmentsBeforeTheSnapshot(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 20))
	f.snapshot(zxid(1, 12))
	f.flip(f.files("log")[1], firstBatch+50)
	f.remove(f.files("log")[0])
	require.Equal(t, zxid(1, 12), f.reopen().Base)
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	for _, kind := range []string{"meta", "log", "snapshot"} {
		f := inMemory(t)
		f.add(recordRange(1, 1, 1))
		f.snapshot(zxid(1, 1))
		require.NoError(t, f.Close())
		path := f.files(kind)[0]
		data := f.load(path)
		data[4] = 9
		end := 8 + binary.LittleEndian.Uint16(data[6:])
		binary.LittleEndian.PutUint32(data[end:], crc32.Checksum(data[:end], crc32.MakeTable(crc32.Castagnoli)))
		f.store(path, data)

		_, err := txnlog.Open(f.dir, f.options)
		require.ErrorContains(t, err, "format version 9")
		require.NotErrorAs(t, err, new(*txnlog.DamageError))
	}
}

func TestAFlippedBitLosesNothingSilentlyExceptTheLastBatchBeforeACrash(t *testing.T) {
	f := unopened(t, txnlog.NewMemFS())
	f.options.SegmentSize = firstBatch + 3*blockSize
	records := slices.Concat(recordRange(1, 1, 9), recordRange(2, 1, 3))
	for i := range records {
		records[i].Data = records[i].Data[:8]
	}
	f.open().add(records[:7])
	require.NoError(t, f.Append(slices.Concat(records[7:9], []txnlog.Record{{Zxid: zxid(1, 10)}}), 0))
	f.snapshot(zxid(1, 2))
	f.snapshot(zxid(1, 5))
	require.NoError(t, f.Truncate(zxid(1, 9)))
	epochs := txnlog.Epochs{Accepted: 3, Current: 2}
	require.NoError(t, f.SetEpochs(epochs))
	f.add(records[9:11])
	tail := f.files("log")[len(f.files("log"))-1]
	endOfData := func() int { return len(bytes.TrimRight(f.load(tail), "\x00")) }
	lastBatchFrom := (endOfData() + blockSize - 1) / blockSize * blockSize
	f.add(records[11:])
	lastBatchTo := endOfData()

	crashed := f.crashed()
	require.NoError(t, f.Close())
	for _, stopped := range []*fixture{crashed, f} {
		for path, data := range stopped.contents() {
			for offset := range data {
				if filepath.Base(path) == "meta" && offset%4096 > 256 {
					continue // padding
				}
				g := stopped.crashed()
				g.flip(path, offset)
				inLastBatch := stopped == crashed && path == tail && lastBatchFrom <= offset && offset < lastBatchTo
				if !inLastBatch {
					requireSalvageable(t, unopened(t, g.mem.Copy()), records)
				}
				l, err := txnlog.Open(g.dir, g.options)
				if errors.As(err, new(*txnlog.DamageError)) {
					continue
				}
				require.NoError(t, err, "%s at %d", path, offset)
				found := l.Recovered()
				want := records
				if inLastBatch {
					require.True(t, found.TornTail)
					want = records[:11]
				}
				g.Log = l
				require.Equal(t, want[found.Base.Counter():], g.read(found.Base, noPin), "%s at %d", path, offset)
				require.Equal(t, epochs, found.Epochs)
				require.Equal(t, f.Recovered().DiskID, found.DiskID)
				snapshot, err := readSnapshot(l, found.Snapshot)
				require.NoError(t, err)
				require.Equal(t, state(found.Snapshot), snapshot)
			}
		}
	}
}

// requireSalvageable checks that at most one batch of the records is lost, and that RepairGap restores it.
func requireSalvageable(t *testing.T, f *fixture, records []txnlog.Record) {
	found := f.salvage().Recovered()
	require.Equal(t, records[len(records)-1].Zxid, lastOf(found))
	require.LessOrEqual(t, len(f.Damage().Gaps), 1)
	for _, gap := range f.Damage().Gaps {
		lost := between(records, gap.After, gap.Upto)
		require.LessOrEqual(t, len(lost), 2)
		require.True(t, f.RepairGap(gap.After, lost))
	}
	require.Equal(t, between(records, found.Base, noPin), f.read(found.Base, noPin))
}

func TestQuarantineKeepsOneCopyAndStartsAfresh(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		aside := &fixture{t: t, dir: filepath.Join(f.dir, "quarantine"), options: f.options}
		for epoch := uint32(1); epoch <= 2; epoch++ {
			id := f.Recovered().DiskID
			f.add(recordRange(epoch, 1, 9))
			require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: epoch}))
			require.NoError(t, f.Close())
			files := len(f.files("")) - len(f.files("marker"))
			require.NoError(t, txnlog.Quarantine(f.dir, f.options))
			require.NoError(t, txnlog.Quarantine(f.dir, f.options))

			found := f.open().Recovered()
			require.NotEqual(t, id, found.DiskID)
			require.Equal(t, txnlog.Recovered{DiskID: found.DiskID, Quarantined: true}, found)
			require.Equal(t, found, f.reopen())
			require.Len(t, aside.files(""), files+len(aside.files("marker")))
			require.Equal(t, recordRange(epoch, 1, 9), aside.open().read(0, noPin))
			require.NoError(t, aside.Close())
		}
	})
}

func TestACrashDuringQuarantineLeavesAllOrNothing(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 14))
	f.snapshot(zxid(1, 2))
	f.prepare()
	old := f.reopen()
	require.NoError(t, f.Close())

	r := seeded(1)
	var check func(mem *txnlog.MemFS, depth int)
	check = func(mem *txnlog.MemFS, depth int) {
		g := unopened(t, mem)
		if depth > 0 {
			g.before = func(faultfs.Op, string) error {
				check(mem.AfterCrash(r), depth-1)
				return nil
			}
		}
		found := g.open().Recovered()
		if found.DiskID == old.DiskID {
			require.Equal(t, old, found)
		} else {
			require.Equal(t, txnlog.Recovered{DiskID: found.DiskID, Quarantined: true}, found)
		}
	}
	f.before = func(faultfs.Op, string) error {
		for range 4 {
			check(f.mem.AfterCrash(r), 1)
		}
		return nil
	}
	require.NoError(t, txnlog.Quarantine(f.dir, f.options))
	require.True(t, f.crashed().open().Recovered().Quarantined)
}
