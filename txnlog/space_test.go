package txnlog_test

import (
	"errors"
	"math"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// leaveFree makes the disk so small that only the given number of bytes are free.
func (f *fixture) leaveFree(bytes int64) { f.mem.SetCapacity(f.mem.Used() + bytes) }

// atEachFullDisk runs a test for every amount of free space in which the last of the given records does not fit. That
// record is the third of a segment in some runs, and the first in the others.
func atEachFullDisk(t *testing.T, test func(f *fixture, records []txnlog.Record)) {
	for count, needed := range map[uint32]int64{3: batchSize, 7: firstBatch + batchSize} {
		for free := int64(0); free < needed; free += 16 {
			f := inMemory(t)
			records := recordRange(1, 1, count)
			f.add(records[:count-1])
			f.leaveFree(free)
			require.ErrorIs(t, f.Append(records[count-1:], 0), txnlog.ErrDiskFull)
			test(f, records)
		}
	}
}

func TestAppendThatFindsTheDiskFullCanBeRepeated(t *testing.T) {
	atEachFullDisk(t, func(f *fixture, records []txnlog.Record) {
		last := records[len(records)-1:]
		require.ErrorIs(t, f.Append(last, 0), syscall.ENOSPC)
		f.mem.SetCapacity(0)
		f.add(last)
		require.Equal(t, records, f.crashed().open().read(0, last[0].Zxid))
	})
}

func TestLogClosesAndOpensOnAFullDiskWithoutTheRefusedBatch(t *testing.T) {
	atEachFullDisk(t, func(f *fixture, records []txnlog.Record) {
		stored := records[len(records)-2].Zxid
		require.Equal(t, stored, lastOf(f.reopen()))
		require.Equal(t, stored, lastOf(f.crashed().open().Recovered()), "the batch must not come back later")
	})
}

func TestLogOpensWhenNoFileCanBeCreated(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 3))
	f.before = func(op faultfs.Op, _ string) error {
		if op == faultfs.Create {
			return syscall.ENOSPC
		}
		return nil
	}
	require.False(t, f.reopen().Copied)
	f.before = nil
	require.False(t, f.reopen().Copied)
	require.Equal(t, recordRange(1, 1, 3), f.read(0, zxid(1, 3)))
}

func TestSnapshotThatDoesNotFitIsDiscardedAndTheLogGoesOn(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 2))
	f.leaveFree(2 * batchSize)
	require.ErrorIs(t, f.writeSnapshot(zxid(1, 2), randomBytes(1000)).Commit(), txnlog.ErrDiskFull)
	require.ErrorIs(t, f.writeSnapshot(zxid(2, 1), randomBytes(1000)).Install(), txnlog.ErrDiskFull)
	require.Empty(t, f.files("incomplete"))
	f.add(recordRange(1, 3, 3))
	require.Equal(t, recordRange(1, 1, 3), f.crashed().open().read(0, zxid(1, 3)))
}

func TestSyncThatFindsTheDiskFullStillFailsTheLog(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 1))
	f.before = func(op faultfs.Op, _ string) error {
		if op == faultfs.Sync {
			return syscall.ENOSPC
		}
		return nil
	}
	err := f.Append(recordRange(1, 2, 2), 0)
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NotErrorIs(t, err, txnlog.ErrDiskFull)
	f.before = nil
	require.Equal(t, err, f.Append(recordRange(1, 2, 2), 0))
}

func TestSpaceSaysWhatAPurgeAndASnapshotWouldFree(t *testing.T) {
	f := inMemory(t)
	_, err := f.Space()
	require.ErrorIs(t, err, errors.ErrUnsupported)

	f.add(recordRange(1, 1, 19))
	f.snapshot(zxid(1, 12))
	f.prepare()
	f.leaveFree(1000)
	before, err := f.Space()
	require.NoError(t, err)
	require.EqualValues(t, 2*segmentSize, before.Superseded)
	require.Greater(t, before.Current, int64(segmentSize))
	require.EqualValues(t, firstBatch+batchSize, before.Tail)

	f.purge(1, math.MaxInt64)
	require.NoError(t, f.RemoveSpares())
	require.Empty(t, f.files("spare"))
	require.False(t, f.WantsPrepare())
	after, err := f.Space()
	require.NoError(t, err)
	require.Equal(t, before.Free+before.Superseded, after.Free)
	require.Zero(t, after.Superseded)
}

func TestRealDiskIsMeasured(t *testing.T) {
	f := onDisk(t, segmentSize)
	f.add(recordRange(1, 1, 1))
	space, err := f.Space()
	require.NoError(t, err)
	require.Positive(t, space.Free)
	require.Positive(t, space.Tail)
}
