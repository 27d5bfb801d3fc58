package txnlog_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// A damageTest makes random calls to a log while it corrupts and removes the log's files. Before each change
// to the disk, it checks that a power cut would leave a log that can be salvaged, ends at the right record,
// and has no wrong record.
type damageTest struct {
	*fixture
	r         *rand.Rand
	now, next model // the expected content before and after the current call
	base      txnlog.Zxid
	epoch     uint32 // of the next record; as in a real log, no zxid is used twice
	seen      map[string]int
}

func (d *damageTest) start(mem *txnlog.MemFS) {
	d.fixture = unopened(d.t, mem)
	d.options.Rand = d.r.Uint64
	d.before = d.checkCrash
	d.base = d.salvage().Recovered().Base
	require.False(d.t, d.Recovered().Copied)
	require.Equal(d.t, d.now.last(), lastOf(d.Recovered()))
}

func (d *damageTest) checkCrash(op faultfs.Op, _ string) error {
	if !changesDisk(op) {
		return nil
	}
	g := unopened(d.t, d.mem.AfterCrash(d.r)).salvage()
	m := d.now
	if lastOf(g.Recovered()) != m.last() {
		m = d.next
	}
	require.Equal(d.t, m.last(), lastOf(g.Recovered()))
	m.requireReadable(g, g.Recovered().Base)
	return nil
}

// requireReadable checks that each record after base is either right or in a reported gap.
func (m model) requireReadable(f *fixture, base txnlog.Zxid) {
	for after := base; after < m.last(); {
		got, err := f.Read(after, m.last(), math.MaxInt)
		if err == nil {
			require.True(f.t, slices.EqualFunc(m.after(after)[:len(got)], got, sameRecord))
			after = got[len(got)-1].Zxid
			continue
		}
		require.ErrorAs(f.t, err, new(*txnlog.DamageError))
		gaps := f.Damage().Gaps
		i := slices.IndexFunc(gaps, func(g txnlog.Gap) bool { return g.After <= after && after < g.Upto })
		require.GreaterOrEqual(f.t, i, 0)
		after = gaps[i].Upto
		require.Len(f.t, between(m.records, after-1, after), 1)
	}
}

// pick returns a zxid that is below neither the base nor any snapshot.
func (d *damageTest) pick() txnlog.Zxid {
	lowest := max(d.base, d.now.snapshot)
	records := d.now.after(lowest)
	if i := d.r.IntN(len(records) + 1); i < len(records) {
		return records[i].Zxid
	}
	return lowest
}

func (d *damageTest) append() {
	first := uint32(1)
	if d.now.last().Epoch() == d.epoch {
		first = d.now.last().Counter() + 1
	}
	batch := recordRange(d.epoch, first, first+d.r.Uint32N(3))
	d.next.records = slices.Concat(d.now.records, batch)
	require.NoError(d.t, d.Append(batch, 0))
}

// damageFile corrupts or removes a random file. It first saves meta, which then records every batch, so that
// the end of the log stays known.
func (d *damageTest) damageFile() {
	d.next.epochs.Accepted++
	require.NoError(d.t, d.SetEpochs(d.next.epochs))
	d.before = nil
	defer func() { d.before = d.checkCrash }()
	paths := slices.Concat(d.files("snapshot"), d.files("log"))
	if len(paths) == 0 {
		return
	}
	path := paths[d.r.IntN(len(paths))]
	offset := d.r.IntN(int(d.size(path)))
	switch {
	case d.r.IntN(4) == 0 && path != d.newestSegment():
		d.remove(path)
		require.NoError(d.t, d.mem.SyncDir(d.dir))
	case offset >= firstBatch || offset < firstBatch/2: // never corrupt the second copy of a segment's header
		d.corrupt(path, offset)
	}
}

func (d *damageTest) newestSegment() (newest string) {
	highest := 0
	for _, path := range d.files("log") {
		var number int
		_, err := fmt.Sscan(path[len("data/log-0000000100000001-"):], &number)
		require.NoError(d.t, err)
		if number > highest {
			highest = number
			newest = path
		}
	}
	return newest
}

func (d *damageTest) commit(z txnlog.Zxid) {
	d.next.snapshot = max(d.next.snapshot, z)
	d.snapshot(z)
}

func (d *damageTest) repair() {
	d.scrub() // finish any pass that is in progress
	damage := d.scrub()
	if damage.Upto == 0 {
		return
	}
	if damage.NoState != 0 {
		d.seen["no state"]++
	}
	d.commit(max(damage.Upto, d.base))
	d.base = d.purge(1+d.r.IntN(3), 0)
	d.requireUndamaged()
	d.seen["repaired"]++
}

func (d *damageTest) step() {
	switch n := d.r.IntN(40); {
	case n < 18:
		d.append()
	case n < 20:
		z := d.pick()
		d.epoch++
		d.next.records = between(d.now.records, 0, z)
		require.NoError(d.t, d.Truncate(z))
	case n < 25:
		d.damageFile()
	case n < 27:
		d.commit(d.pick())
	case n < 29:
		d.base = d.purge(1+d.r.IntN(2), noPin)
	case n < 32:
		for _, gap := range d.Damage().Gaps {
			require.True(d.t, d.RepairGap(gap.After, d.now.after(gap.After)[:1]))
			d.seen["gap filled"]++
		}
	case n < 33:
		_, err := d.Scrub(d.r.IntN(3000))
		require.NoError(d.t, err)
	case n < 35:
		d.repair()
	case n < 37:
		d.start(d.mem.AfterCrash(d.r))
	case n < 38:
		require.NoError(d.t, d.Close())
		d.start(d.mem)
	default:
		d.now.requireReadable(d.fixture, d.base)
	}
	d.now = d.next
}

func runDamageTest(t *testing.T, seed uint64, seen map[string]int) {
	d := &damageTest{fixture: &fixture{t: t}, r: seeded(seed), epoch: 1, seen: seen}
	d.start(txnlog.NewMemFS())
	for range 120 {
		d.step()
	}
	d.repair()
}

func TestDamageAndCrashesNeverChangeARecordOrTheEnd(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runDamageTest(t, seed, seen) })
	}
	for _, rare := range []string{"gap filled", "repaired", "no state"} {
		require.NotZero(t, seen[rare], rare)
	}
}

// FuzzDecay tries more seeds of the test above.
func FuzzDecay(f *testing.F) {
	f.Fuzz(func(t *testing.T, seed uint64) { runDamageTest(t, seed, map[string]int{}) })
}
