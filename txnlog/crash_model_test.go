package txnlog_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// A model is the content that a log is expected to have.
type model struct {
	epochs    txnlog.Epochs
	identity  []byte
	installed txnlog.Zxid
	records   []txnlog.Record // every record after installed, including purged ones
	snapshot  txnlog.Zxid
	committed txnlog.Zxid
}

func (m model) last() txnlog.Zxid {
	if len(m.records) == 0 {
		return m.installed
	}
	return m.records[len(m.records)-1].Zxid
}

func (m model) after(z txnlog.Zxid) []txnlog.Record {
	if i := slices.IndexFunc(m.records, func(r txnlog.Record) bool { return r.Zxid > z }); i >= 0 {
		return m.records[i:]
	}
	return nil
}

// matches reports whether a log that has just been opened agrees with m.
func (m model) matches(l *txnlog.Log) bool {
	found := l.Recovered()
	want := txnlog.Recovered{
		DiskID: found.DiskID, TornTail: found.TornTail, Base: min(found.Base, m.snapshot),
		Identity: m.identity, Epochs: m.epochs, Snapshot: m.snapshot, Committed: max(m.committed, m.snapshot),
	}
	records := m.after(found.Base)
	for i, r := range records {
		if i == len(records)-1 || records[i+1].Zxid.Epoch() != r.Zxid.Epoch() {
			want.Ends = append(want.Ends, r.Zxid)
		}
		if r.Control && r.Zxid > m.snapshot {
			want.Controls = append(want.Controls, r)
		}
	}
	got, err := l.Read(found.Base, m.last(), math.MaxInt)
	if err != nil || !reflect.DeepEqual(want, found) || !slices.EqualFunc(records, got, sameRecord) {
		return false
	}
	data, err := readSnapshot(l, m.snapshot)
	return m.snapshot == 0 || err == nil && slices.Equal(data, state(m.snapshot))
}

func sameRecord(a, b txnlog.Record) bool {
	return a.Zxid == b.Zxid && a.Time == b.Time && a.Control == b.Control && string(a.Data) == string(b.Data)
}

// A crashTest makes random calls to a log. Before each change to the disk, it checks that a power cut would
// leave either the state before the current call or the state after it.
type crashTest struct {
	t      *testing.T
	r      *rand.Rand
	mem    *txnlog.MemFS
	log    *txnlog.Log
	diskID uint64
	base   txnlog.Zxid
	// now is the expected content before the current call, and next the content after it.
	now, next model
	// killAt counts down the changes to the disk. Once it is negative they all fail, as if the process had
	// died.
	killAt int
	seen   map[string]int // counts rare events, so that the test can check that they occurred
}

func (s *crashTest) options(fs txnlog.FS) txnlog.Options {
	return txnlog.Options{
		FS:          fs,
		SegmentSize: 2 << 10,
		Salvage:     s.r.IntN(2) == 0,
		BlockSize:   64 << s.r.IntN(2),
		Rand:        s.r.Uint64,
	}
}

func changesDisk(op faultfs.Op) bool {
	readOnly := []faultfs.Op{faultfs.Read, faultfs.Open, faultfs.Size, faultfs.List, faultfs.Identify}
	return !slices.Contains(readOnly, op)
}

func (s *crashTest) before(op faultfs.Op, _ string) error {
	if !changesDisk(op) {
		return nil // a crash here is the same as one before the next change
	}
	s.checkCrash(s.mem, true)
	s.killAt--
	if s.killAt < 0 {
		return errInjected
	}
	return nil
}

// checkCrash opens what a power cut would leave of mem. If again is set, it sometimes also crashes that
// Open.
func (s *crashTest) checkCrash(mem *txnlog.MemFS, again bool) {
	mem = mem.AfterCrash(s.r)
	fs := txnlog.FS(mem)
	if again && s.r.IntN(8) == 0 {
		fs = faultfs.Wrap(mem, func(op faultfs.Op, _ string) error {
			if changesDisk(op) {
				s.checkCrash(mem, false)
			}
			return nil
		})
	}
	s.open(fs)
}

// open returns the log and the model that it agrees with.
func (s *crashTest) open(fs txnlog.FS) (*txnlog.Log, model) {
	l, err := txnlog.Open("data", s.options(fs))
	require.NoError(s.t, err)
	found := l.Recovered()
	if s.diskID != 0 && s.diskID != found.DiskID {
		s.t.Fatal("the disk id has changed")
	}
	require.Zero(s.t, l.Damage())
	if found.TornTail {
		s.seen["torn tail"]++
	}
	if s.next.matches(l) {
		return l, s.next
	}
	if !s.now.matches(l) {
		s.t.Fatalf("found %+v, want a log that ends at %v or %v", found, s.now.last(), s.next.last())
	}
	s.seen["call undone"]++
	return l, s.now
}

func (s *crashTest) start() {
	s.killAt = math.MaxInt
	s.log, s.now = s.open(faultfs.Wrap(s.mem, s.before))
	s.next = s.now
	s.base = s.log.Recovered().Base
	s.diskID = s.log.Recovered().DiskID
	s.killAt = s.r.IntN(150)
}

// pick returns a random zxid of the log that is not below the snapshot.
func (s *crashTest) pick() txnlog.Zxid {
	records := s.now.after(s.now.snapshot)
	if i := s.r.IntN(len(records) + 1); i < len(records) {
		return records[i].Zxid
	}
	return s.now.snapshot
}

func (s *crashTest) append() error {
	var batch []txnlog.Record
	z := s.now.last()
	hint := s.pick()
	for range s.r.IntN(5) {
		z++
		if s.r.IntN(8) == 0 {
			z = zxid(z.Epoch()+1+s.r.Uint32N(2), 1)
		}
		record := txnlog.Record{Zxid: z, Time: s.r.Int64N(3), Control: s.r.IntN(6) == 0}
		for range s.r.IntN(1 << s.r.IntN(9)) {
			record.Data = fmt.Appendf(record.Data, "%08x", s.r.Uint32())
		}
		batch = append(batch, record)
	}
	s.next.records = slices.Concat(s.now.records, batch)
	s.next.committed = max(s.now.committed, hint)
	return s.log.Append(batch, hint)
}

func (s *crashTest) truncate() error {
	z := s.pick()
	s.next.records = s.now.records[:len(s.now.records)-len(s.now.after(z))]
	s.next.committed = min(s.now.committed, z)
	return s.log.Truncate(z)
}

func (s *crashTest) snapshot(finish func(*txnlog.SnapshotWriter) error) error {
	w, err := s.log.CreateSnapshot(s.next.snapshot)
	if err != nil {
		return err
	}
	_, err = w.Write(state(s.next.snapshot))
	return errors.Join(err, finish(w))
}

func (s *crashTest) purge() error {
	pin := s.base + txnlog.Zxid(s.r.Int64N(1<<(1+s.r.IntN(40))))
	base, err := s.log.Purge(1+s.r.IntN(2), pin)
	require.True(s.t, s.base <= base && base <= min(pin, s.now.snapshot))
	if base > s.base {
		s.seen["purged"]++
	}
	s.base = base
	return err
}

func (s *crashTest) call() error {
	switch n := s.r.IntN(40); {
	case n < 20:
		return s.append()
	case n < 23:
		return s.truncate()
	case n < 27:
		s.next.snapshot = s.pick()
		return s.snapshot((*txnlog.SnapshotWriter).Commit)
	case n < 28:
		z := s.now.last() + 1 + txnlog.Zxid(s.r.IntN(3))
		s.next = model{epochs: s.now.epochs, identity: s.now.identity, installed: z, snapshot: z}
		s.base = z
		return s.snapshot((*txnlog.SnapshotWriter).Install)
	case n < 32:
		return s.purge()
	case n < 34:
		_, err := s.log.Prepare()
		return err
	case n < 35:
		s.next.identity = randomBytes(1 + s.r.IntN(txnlog.MaxIdentitySize))
		return s.log.SetIdentity(s.diskID, s.next.identity)
	case n < 38:
		s.next.epochs = txnlog.Epochs{Accepted: s.now.epochs.Accepted + 1, Current: s.now.epochs.Accepted}
		return s.log.SetEpochs(s.next.epochs)
	}
	err := s.log.Close()
	if err == nil {
		s.start()
	}
	return err
}

func (s *crashTest) step() {
	if err := s.call(); err != nil {
		// The process has died. Half of the time the machine loses power too.
		require.ErrorIs(s.t, err, errInjected)
		s.log.Close()
		if s.r.IntN(2) == 0 {
			s.mem = s.mem.AfterCrash(s.r)
		}
		s.seen["killed"]++
		s.start()
	}
	s.now = s.next
	got, err := s.log.Read(s.base, s.now.last(), math.MaxInt)
	require.NoError(s.t, err)
	require.True(s.t, slices.EqualFunc(s.now.after(s.base), got, sameRecord))
	_, err = s.log.Scrub(s.r.IntN(2000))
	require.NoError(s.t, err)
	require.Zero(s.t, s.log.Damage())
	s.open(s.mem.AfterCrash(nil))
}

func runCrashTest(t *testing.T, seed uint64, seen map[string]int) {
	s := &crashTest{t: t, r: seeded(seed), mem: txnlog.NewMemFS(), seen: seen}
	s.start()
	for range 80 {
		s.step()
	}
}

func TestACrashAnywhereKeepsAllThatWasAcknowledged(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runCrashTest(t, seed, seen) })
	}
	for _, rare := range []string{"torn tail", "call undone", "purged", "killed"} {
		require.NotZero(t, seen[rare], rare)
	}
}

// FuzzCrashes tries more seeds of the test above.
func FuzzCrashes(f *testing.F) {
	f.Fuzz(func(t *testing.T, seed uint64) { runCrashTest(t, seed, map[string]int{}) })
}
