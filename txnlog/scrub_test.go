package txnlog_test

import (
	"math"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func TestKnownCorruptionInTheLastBatchIsNotMistakenForATornTail(t *testing.T) {
	for _, detect := range []func(*fixture){
		func(f *fixture) { f.scrub() },
		func(f *fixture) { f.read(0, noPin) },
	} {
		f := inMemory(t)
		f.add(recordRange(1, 1, 3))
		f.corruptBatches(3)
		detect(f)
		require.Equal(t, []txnlog.Gap{gap(2, 3)}, f.crashed().salvage().Damage().Gaps)
		f.repair()
		f.add(recordRange(1, 4, 9))
		f.requireUndamaged()
	}
}

func TestScrubFindsCorruptionInAnyFileAndPurgeDropsWhatDependsOnIt(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		f.add(recordRange(1, 1, 20))
		require.NoError(t, f.writeSnapshot(zxid(1, 2), randomBytes(600_000)).Commit())
		f.snapshot(zxid(1, 13))
		f.reopen()
		require.Zero(t, f.scrub())
		require.Zero(t, testing.AllocsPerRun(10, func() { f.Damage() }))

		f.corrupt(f.files("snapshot")[0], 590_000)
		require.Equal(t, zxid(1, 2), f.scrub().Upto)
		f.corruptBatches(4)
		require.Equal(t, zxid(1, 4), f.scrub().Upto)
		f.corrupt(f.files("log")[1], firstBatch/2+9)
		require.Equal(t, zxid(1, 6), f.scrub().Upto)
		require.Empty(t, f.Damage().Gaps, "all the damage is below the base")

		f.purge(100, 0)
		require.Zero(t, f.scrub())
		require.Len(t, f.files("snapshot"), 1)
		require.Len(t, f.files("log"), 3)
		require.Empty(t, f.files("spare"), "a damaged file is not used again")
	})
}

func TestScrubRepairsACopyOfMeta(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 3}))
	meta := f.files("meta")[0]
	for _, offset := range []int{20, diskBlock + 20} {
		f.corrupt(meta, offset)
		f.before = func(op faultfs.Op, _ string) error {
			require.EqualValues(t, 3, f.crashed().open().Recovered().Epochs.Accepted)
			return nil
		}
		require.Zero(t, f.scrub())
		f.before = nil
	}
}

func TestScrubHoldsNoFileBetweenCallsAndEndsItsPass(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 20))
	for range 2 {
		finished, err := f.Scrub(1)
		require.NoError(t, err)
		require.False(t, finished)
	}
	f.snapshot(zxid(1, 14))
	require.Equal(t, zxid(1, 12), f.purge(1, noPin))
	for counter, finished := uint32(21), false; !finished; counter += 2 {
		require.Less(t, counter, uint32(60))
		f.add(recordRange(1, counter, counter+1))
		var err error
		finished, err = f.Scrub(1)
		require.NoError(t, err)
	}
	require.Zero(t, f.Damage())
}

func TestScrubDoesNotReportAConcurrentlyTrimmedSegmentAsDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 6))
		resume := f.stall(faultfs.Read, "log-", func() {
			_, err := f.Scrub(math.MaxInt)
			assert.NoError(t, err)
		})
		require.NoError(t, f.Truncate(zxid(1, 1)))
		resume()
		require.Zero(t, f.Damage())
	})
}
