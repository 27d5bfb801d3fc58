package txnlog_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func TestASpareIsUsedAtOnceAndTheNextIsWantedAtHalfFull(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		f.add(recordRange(1, 1, 1))
		require.True(t, f.WantsPrepare())
		f.prepare()
		require.Len(t, f.files("spare"), 1)

		f.add(recordRange(1, 2, 3))
		require.Empty(t, f.files("spare"))
		require.False(t, f.WantsPrepare())
		f.reopen()
		require.False(t, f.WantsPrepare())

		f.add(recordRange(1, 4, 4))
		require.True(t, f.WantsPrepare())
		f.prepare()
		f.reopen()
		require.False(t, f.WantsPrepare())
		f.add(recordRange(1, 5, 7))
		require.Len(t, f.files("log"), 2)
	})
}

func TestAFailedPrepareCleansUpAndWaitsForTheNextSegment(t *testing.T) {
	f := unopened(t, txnlog.NewMemFS())
	f.options.SegmentSize = 0
	f.open().add(recordRange(1, 1, 2))
	more, err := f.Prepare()
	require.NoError(t, err)
	require.True(t, more)

	f.failOnce(faultfs.Preallocate)
	more, err = f.Prepare()
	require.ErrorIs(t, err, errInjected)
	require.False(t, more)
	require.Empty(t, f.files("spare"))
	f.add(recordRange(1, 3, 3))
	require.False(t, f.WantsPrepare())

	require.NoError(t, f.Truncate(zxid(1, 2)))
	f.add(recordRange(2, 1, 1))
	require.True(t, f.WantsPrepare())
}

func TestRestartsAndTruncationsLeaveNoEmptySpaceBehind(t *testing.T) {
	const limit = 64 << 20
	f := unopened(t, txnlog.NewMemFS())
	for epoch := uint32(1); epoch <= 10; epoch++ {
		f.options.SegmentSize = 0
		f.open().add(recordRange(epoch, 1, 1))
		f.prepare()
		f.add(recordRange(epoch, 2, 3))
		require.NoError(t, f.Truncate(zxid(epoch, 2)))
		f.prepare()
		f.add(recordRange(epoch, 3, 3))
		f = f.crashed()
	}
	var total int64
	for _, path := range f.files("") {
		total += f.size(path)
	}
	require.Less(t, total, int64(limit+30<<10))
}

func TestPurgeKeepsWhatSnapshotsAndThePinNeed(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		f.add(recordRange(1, 1, 40))
		f.snapshot(zxid(1, 14))
		require.Zero(t, f.purge(2, noPin), "with fewer snapshots than keep, the whole log stays")
		f.snapshot(zxid(1, 26))
		require.Equal(t, zxid(1, 6), f.purge(2, zxid(1, 11)))
		require.Equal(t, zxid(1, 12), f.purge(2, noPin))
		f.snapshot(zxid(1, 40))

		reader, err := f.OpenSnapshot(zxid(1, 14))
		require.NoError(t, err)
		require.Equal(t, zxid(1, 12), f.purge(1, noPin))
		data, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.Equal(t, state(zxid(1, 14)), data)
		require.NoError(t, reader.Close())
		require.NoError(t, reader.Close())

		require.Equal(t, zxid(1, 36), f.purge(1, noPin))
		require.Equal(t, recordRange(1, 37, 40), f.read(zxid(1, 36), noPin))
		_, err = f.Read(zxid(1, 35), noPin, 1)
		require.ErrorIs(t, err, txnlog.ErrPurged)
		_, err = f.OpenSnapshot(zxid(1, 14))
		require.ErrorIs(t, err, txnlog.ErrPurged)
		require.Len(t, f.files("snapshot"), 1)
		require.Len(t, f.files("log"), 1)
		require.Len(t, f.files("spare"), 2)
	})
}

func TestPurgeCountsOnlyGoodSnapshots(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 30))
	for _, counter := range []uint32{8, 16, 24} {
		f.snapshot(zxid(1, counter))
	}
	f.flip(f.files("snapshot")[1], 30)
	f.reopen()
	f.purge(2, noPin)

	require.Len(t, f.files("snapshot"), 2)
	f.flip(f.files("snapshot")[1], 30)
	require.Equal(t, zxid(1, 8), f.reopen().Snapshot)
}

func TestStaleBatchesInARecycledSegmentNeverVerify(t *testing.T) {
	f := unopened(t, txnlog.NewMemFS())
	f.options.Rand = func() uint64 { return 7 } // every segment gets the same salt
	f.open().add(recordRange(1, 1, 12))
	require.NoError(t, f.Truncate(zxid(1, 6)))
	require.Len(t, f.files("spare"), 1)
	f.add(recordRange(1, 7, 7)) // the stale record 1.8 directly follows it in the file
	require.Empty(t, f.files("spare"))

	require.Equal(t, recordRange(1, 1, 7), f.crashed().open().read(0, noPin))
}
