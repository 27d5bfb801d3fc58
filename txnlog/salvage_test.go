package txnlog_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
)

func between(records []txnlog.Record, after, upto txnlog.Zxid) []txnlog.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r txnlog.Record) bool { return r.Zxid <= after || r.Zxid > upto })
}

// gap returns a gap between two counters of the first epoch.
func gap(after, upto uint32) txnlog.Gap {
	if after == 0 {
		return txnlog.Gap{Upto: zxid(1, upto)}
	}
	return txnlog.Gap{After: zxid(1, after), Upto: zxid(1, upto)}
}

func (f *fixture) salvage() *fixture {
	f.t.Helper()
	f.options.Salvage = true
	return f.open()
}

// corrupt durably flips one bit, and does not rewrite the rest of the file.
func (f *fixture) corrupt(path string, offset int) {
	b := f.load(path)[offset] ^ 1
	f.edit(path, func(file txnlog.File) error {
		if _, err := file.WriteAt([]byte{b}, int64(offset)); err != nil {
			return err
		}
		return file.Sync()
	})
}

// corruptBatches corrupts the given batches, counted from 1. The log must still have all its segments.
func (f *fixture) corruptBatches(ns ...int) {
	for _, n := range ns {
		f.corrupt(f.files("log")[(n-1)/6], firstBatch+(n-1)%6*batchSize+50)
	}
}

// corruptHeaders corrupts both copies of a segment's header.
func (f *fixture) corruptHeaders(path string) {
	f.corrupt(path, 9)
	f.corrupt(path, firstBatch/2+9)
}

// shorten rewrites a file with only its first size bytes.
func (f *fixture) shorten(path string, size int) { f.store(path, f.load(path)[:size]) }

// scrub finishes the pass that is in progress, or makes a whole one, and returns the known damage.
func (f *fixture) scrub() txnlog.Damage {
	f.t.Helper()
	for finished := false; !finished; {
		var err error
		finished, err = f.Scrub(1000)
		require.NoError(f.t, err)
	}
	return f.Damage()
}

// requireUndamaged checks that no damage is left, now or after a crash.
func (f *fixture) requireUndamaged() {
	f.t.Helper()
	require.Zero(f.t, f.scrub())
	require.Zero(f.t, f.crashed().open().scrub())
}

// repair takes the snapshot that Damage asks for, and purges as little as it can.
func (f *fixture) repair() {
	f.t.Helper()
	f.snapshot(f.Damage().Upto)
	f.purge(100, 0)
	f.requireUndamaged()
}

func TestSalvageLosesOnlyWhatIsDamaged(t *testing.T) {
	type gaps = []txnlog.Gap
	for name, c := range map[string]struct {
		damage func(f *fixture, segments []string)
		want   gaps
	}{
		"first batch":        {func(f *fixture, _ []string) { f.corruptBatches(1) }, gaps{gap(0, 1)}},
		"several batches":    {func(f *fixture, _ []string) { f.corruptBatches(3, 4, 9) }, gaps{gap(2, 4), gap(8, 9)}},
		"across segments":    {func(f *fixture, _ []string) { f.corruptBatches(6, 7) }, gaps{gap(5, 7)}},
		"in the tail":        {func(f *fixture, _ []string) { f.corruptBatches(19) }, gaps{gap(18, 19)}},
		"a batch's header":   {func(f *fixture, s []string) { f.corrupt(s[1], firstBatch+batchSize+9) }, gaps{gap(7, 8)}},
		"a segment's header": {func(f *fixture, s []string) { f.corruptHeaders(s[2]) }, nil},
		"the tail's header":  {func(f *fixture, s []string) { f.corruptHeaders(s[3]) }, nil},
		"oldest segment":     {func(f *fixture, s []string) { f.remove(s[0]) }, gaps{gap(0, 6)}},
		"middle segment":     {func(f *fixture, s []string) { f.remove(s[2]) }, gaps{gap(12, 18)}},
		"two segments":       {func(f *fixture, s []string) { f.remove(s[1], s[2]) }, gaps{gap(6, 18)}},
		"swapped":            {func(f *fixture, s []string) { f.store(s[2], f.load(s[1])) }, gaps{gap(12, 18)}},
		"shortened":          {func(f *fixture, s []string) { f.shorten(s[1], firstBatch+2*batchSize+9) }, gaps{gap(8, 12)}},
	} {
		t.Run(name, func(t *testing.T) {
			afterCrashAndClose(t, func(t *testing.T, f *fixture) {
				c.damage(f, f.files("log"))
				cause := f.requireOpenFails()
				before := f.contents()
				require.Equal(t, []txnlog.Zxid{zxid(1, 20)}, f.salvage().Recovered().Ends)
				require.Equal(t, c.want, f.Damage().Gaps)
				require.Equal(t, c.want, f.scrub().Gaps)
				require.NotNil(t, f.Damage().Cause)
				if strings.Contains(cause.File, "log-") && before[cause.File] != nil {
					require.Equal(t, before[cause.File], f.load(cause.File))
				}

				for _, gap := range c.want {
					require.True(t, f.RepairGap(gap.After, between(recordRange(1, 1, 20), gap.After, noPin)))
				}
				f.add(recordRange(1, 21, 22))
				require.Equal(t, recordRange(1, 1, 22), f.read(0, noPin))
				require.Empty(t, f.Damage().Gaps)
				f.repair()
			})
		})
	}
}

func TestSalvageNeedsMetaAndTheEndOfTheLog(t *testing.T) {
	for name, damage := range map[string]func(f *fixture, tail string){
		"no meta":     func(f *fixture, _ string) { f.remove(f.files("meta")...) },
		"no tail":     func(f *fixture, tail string) { f.remove(tail) },
		"short tail":  func(f *fixture, tail string) { f.shorten(tail, firstBatch+batchSize) },
		"zeroed tail": func(f *fixture, tail string) { f.store(tail, make([]byte, segmentSize)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := inMemory(t)
			f.add(recordRange(1, 1, 9))
			f = f.crashed()
			tail := f.files("log")[1]
			damage(f, tail)
			f.options.Salvage = true
			require.Contains(t, []string{tail, filepath.Join(f.dir, "meta")}, f.requireOpenFails().File)
		})
	}
}

func TestAClosedLogsEndIsKnownWithoutItsTail(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 9))
	require.NoError(t, f.Close())
	f.remove(f.files("log")[1])
	require.Equal(t, []txnlog.Gap{gap(6, 9)}, f.salvage().Damage().Gaps)
	require.False(t, f.Recovered().Copied)
	require.NoError(t, f.CheckPresent())
	f.repair()
}

func TestSalvageNeverRestoresTruncatedRecords(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 10))
	stale := f.files("log")[1]
	content := f.load(stale)
	require.NoError(t, f.Truncate(zxid(1, 3)))
	f.add(recordRange(2, 1, 14))
	f.snapshot(zxid(1, 2))
	require.NoError(t, f.Close())
	f.remove(f.files("log")[1:3]...) // one of these headers recorded the truncation
	f.store(stale, content)
	require.Equal(t, []txnlog.Gap{{After: zxid(1, 2), Upto: zxid(2, 12)}}, f.salvage().Damage().Gaps)
	f.repair()
	require.Len(t, f.files("log"), 1)
}

func TestDamageThatASnapshotCoversRaisesTheBase(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 5))
	f.snapshot(zxid(1, 3))
	f.corruptBatches(2)
	f = f.crashed().open()
	require.Equal(t, zxid(1, 2), f.Recovered().Base)
	require.Equal(t, recordRange(1, 3, 5), f.read(zxid(1, 2), noPin))
	require.Empty(t, f.Damage().Gaps)
	require.Equal(t, zxid(1, 2), f.Damage().Upto)
	f.repair()
}

func TestANewSnapshotRepairsALostState(t *testing.T) {
	for name, damage := range map[string]func(f *fixture, path string){
		"bad":     func(f *fixture, path string) { f.corrupt(path, 30) },
		"missing": func(f *fixture, path string) { f.remove(path) },
	} {
		for _, counter := range []uint32{12, 14, 20} {
			t.Run(name, func(t *testing.T) {
				f := inMemory(t)
				f.add(recordRange(1, 1, 20))
				f.snapshot(zxid(1, 14))
				f.purge(1, noPin)
				f = f.crashed()
				damage(f, f.files("snapshot")[0])
				require.NotEmpty(t, f.requireOpenFails().Reason)

				found := f.salvage().Recovered()
				require.Zero(t, found.Snapshot)
				require.Equal(t, zxid(1, 12), found.Base)
				require.Equal(t, zxid(1, 12), f.Damage().NoState)
				require.Empty(t, f.Damage().Gaps)
				require.Equal(t, recordRange(1, 13, 20), f.read(found.Base, noPin))

				f.snapshot(zxid(1, counter))
				require.Zero(t, f.Damage().NoState)
				f.repair()
			})
		}
	}
}

func TestAReadStopsAtAGapUntilItIsRepaired(t *testing.T) {
	f := inMemory(t)
	records := slices.Concat(recordRange(1, 1, 3), recordRange(2, 1, 1), recordRange(3, 1, 5))
	f.add(records)
	f.corruptBatches(3, 4, 5)
	lost := txnlog.Gap{After: zxid(1, 2), Upto: zxid(3, 1)}
	require.Equal(t, records[5:], f.read(lost.Upto, noPin))
	require.Equal(t, records[:2], f.read(0, noPin))
	_, err := f.Read(lost.After, noPin, math.MaxInt)
	var cause *txnlog.DamageError
	require.ErrorAs(t, err, &cause)
	require.Equal(t, txnlog.Damage{Gaps: []txnlog.Gap{lost}, Upto: lost.Upto, Cause: cause}, f.Damage())

	f = f.crashed().salvage()
	require.Equal(t, []txnlog.Zxid{zxid(1, 2), zxid(3, 5)}, f.Recovered().Ends)
	require.False(t, f.RepairGap(zxid(1, 1), records[1:]), "no gap starts there")
	require.False(t, f.RepairGap(lost.After, recordRange(1, 4, 5)), "the records do not follow the gap's start")
	withoutEnd := slices.Concat(recordRange(1, 3, 3), recordRange(4, 1, 1))
	require.False(t, f.RepairGap(lost.After, withoutEnd), "the records skip the gap's end")
	require.True(t, f.RepairGap(lost.After, records[2:4]))
	require.Equal(t, []txnlog.Gap{{After: zxid(2, 1), Upto: lost.Upto}}, f.Damage().Gaps)
	require.Equal(t, records[:4], f.read(0, noPin))
	require.True(t, f.RepairGap(zxid(2, 1), records[4:]))

	f.read(lost.After, noPin)[0].Data[0]++ // the caller owns it
	require.Equal(t, records, f.read(0, noPin))
	require.ErrorContains(t, f.Truncate(zxid(2, 2)), "does not hold")
	require.NoError(t, f.Truncate(zxid(2, 1)))
	require.Equal(t, records[:4], f.read(0, noPin))
}

func TestTruncateShrinksGapsDurably(t *testing.T) {
	for last, want := range map[uint32][]txnlog.Gap{1: nil, 2: nil, 3: {gap(2, 3)}, 5: {gap(2, 5)}, 8: {gap(2, 5)}} {
		f := inMemory(t)
		f.add(recordRange(1, 1, 9))
		f.corruptBatches(3, 4, 5)
		f = f.crashed().salvage()
		require.NoError(t, f.Truncate(zxid(1, last)))
		f.add(recordRange(2, 1, 2))
		require.Equal(t, want, f.scrub().Gaps)
		require.Equal(t, want, f.crashed().salvage().Damage().Gaps)
		require.Equal(t, recordRange(2, 1, 2), f.read(zxid(1, last), noPin))
	}
}

func TestASnapshotInsideAGapShrinksIt(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 9))
	f.corruptBatches(3, 4, 5)
	f.scrub()
	f.snapshot(zxid(1, 4))
	require.Equal(t, zxid(1, 4), f.purge(2, 0))
	require.Equal(t, []txnlog.Gap{gap(4, 5)}, f.scrub().Gaps)
	require.Equal(t, []txnlog.Gap{gap(4, 5)}, f.crashed().salvage().Damage().Gaps)
}
