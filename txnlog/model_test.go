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

// A model is what a log must hold.
type model struct {
	epochs    txnlog.Epochs
	identity  []byte
	installed txnlog.Zxid
	records   []txnlog.Record // all since installed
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

// explains reports whether a log that has just been opened agrees with m.
func (m model) explains(l *txnlog.Log) bool {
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

// A story makes random calls of a log. Before each operation on the disk it
// checks that a power cut would leave the state before the call or after it.
type story struct {
	t        *testing.T
	r        *rand.Rand
	mem      *txnlog.MemFS
	log      *txnlog.Log
	diskID   uint64
	base     txnlog.Zxid
	now, due model
	// killAt counts down to the operation from which on all of them fail.
	killAt int
	seen   map[string]int
}

func (s *story) options(fs txnlog.FS) txnlog.Options {
	return txnlog.Options{FS: fs, SegmentSize: 2 << 10, Salvage: s.r.IntN(2) == 0, BlockSize: 64 << s.r.IntN(2), Rand: s.r.Uint64}
}

func changesDisk(op faultfs.Op) bool {
	return op != faultfs.Read && op != faultfs.Open && op != faultfs.Size && op != faultfs.List && op != faultfs.Identify
}

func (s *story) before(op faultfs.Op, _ string) error {
	if !changesDisk(op) {
		return nil // a crash here is the same as one before the next change
	}
	s.checkCrash(s.mem, true)
	if s.killAt--; s.killAt < 0 {
		return errInjected
	}
	return nil
}

func (s *story) checkCrash(mem *txnlog.MemFS, again bool) {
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
func (s *story) open(fs txnlog.FS) (*txnlog.Log, model) {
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
	if s.due.explains(l) {
		return l, s.due
	}
	if !s.now.explains(l) {
		s.t.Fatalf("found %+v, want a log that ends at %v or %v", found, s.now.last(), s.due.last())
	}
	s.seen["call undone"]++
	return l, s.now
}

func (s *story) start() {
	s.killAt = math.MaxInt
	s.log, s.now = s.open(faultfs.Wrap(s.mem, s.before))
	s.due, s.base, s.diskID = s.now, s.log.Recovered().Base, s.log.Recovered().DiskID
	s.killAt = s.r.IntN(150)
}

// pick returns the snapshot's zxid or a later one of the log.
func (s *story) pick() txnlog.Zxid {
	records := s.now.after(s.now.snapshot)
	if i := s.r.IntN(len(records) + 1); i < len(records) {
		return records[i].Zxid
	}
	return s.now.snapshot
}

func (s *story) append() error {
	var batch []txnlog.Record
	z, hint := s.now.last(), s.pick()
	for range s.r.IntN(5) {
		if z++; s.r.IntN(8) == 0 {
			z = zxid(z.Epoch()+1+s.r.Uint32N(2), 1)
		}
		record := txnlog.Record{Zxid: z, Time: s.r.Int64N(3), Control: s.r.IntN(6) == 0}
		for range s.r.IntN(1 << s.r.IntN(9)) {
			record.Data = fmt.Appendf(record.Data, "%08x", s.r.Uint32())
		}
		batch = append(batch, record)
	}
	s.due.records, s.due.committed = slices.Concat(s.now.records, batch), max(s.now.committed, hint)
	return s.log.Append(batch, hint)
}

func (s *story) truncate() error {
	z := s.pick()
	s.due.records = s.now.records[:len(s.now.records)-len(s.now.after(z))]
	s.due.committed = min(s.now.committed, z)
	return s.log.Truncate(z)
}

func (s *story) snapshot(finish func(*txnlog.SnapshotWriter) error) error {
	w, err := s.log.CreateSnapshot(s.due.snapshot)
	if err != nil {
		return err
	}
	_, err = w.Write(state(s.due.snapshot))
	return errors.Join(err, finish(w))
}

func (s *story) purge() error {
	pin := s.base + txnlog.Zxid(s.r.Int64N(1<<(1+s.r.IntN(40))))
	base, err := s.log.Purge(1+s.r.IntN(2), pin)
	require.True(s.t, s.base <= base && base <= min(pin, s.now.snapshot))
	if base > s.base {
		s.seen["purged"]++
	}
	s.base = base
	return err
}

func (s *story) call() error {
	switch n := s.r.IntN(40); {
	case n < 20:
		return s.append()
	case n < 23:
		return s.truncate()
	case n < 27:
		s.due.snapshot = s.pick()
		return s.snapshot((*txnlog.SnapshotWriter).Commit)
	case n < 28:
		z := s.now.last() + 1 + txnlog.Zxid(s.r.IntN(3))
		s.due = model{epochs: s.now.epochs, identity: s.now.identity, installed: z, snapshot: z}
		s.base = z
		return s.snapshot((*txnlog.SnapshotWriter).Install)
	case n < 32:
		return s.purge()
	case n < 34:
		_, err := s.log.Prepare()
		return err
	case n < 35:
		s.due.identity = noise(1 + s.r.IntN(txnlog.MaxIdentitySize))
		return s.log.SetIdentity(s.diskID, s.due.identity)
	case n < 38:
		s.due.epochs = txnlog.Epochs{Accepted: s.now.epochs.Accepted + 1, Current: s.now.epochs.Accepted}
		return s.log.SetEpochs(s.due.epochs)
	}
	err := s.log.Close()
	if err == nil {
		s.start()
	}
	return err
}

func (s *story) step() {
	if err := s.call(); err != nil {
		// The process dies, with or without the machine.
		require.ErrorIs(s.t, err, errInjected)
		s.log.Close()
		if s.r.IntN(2) == 0 {
			s.mem = s.mem.AfterCrash(s.r)
		}
		s.seen["killed"]++
		s.start()
	}
	s.now = s.due
	got, err := s.log.Read(s.base, s.now.last(), math.MaxInt)
	require.NoError(s.t, err)
	require.True(s.t, slices.EqualFunc(s.now.after(s.base), got, sameRecord))
	_, err = s.log.Scrub(s.r.IntN(2000))
	require.NoError(s.t, err)
	require.Zero(s.t, s.log.Damage())
	s.open(s.mem.AfterCrash(nil))
}

func tell(t *testing.T, seed uint64, seen map[string]int) {
	s := &story{t: t, r: seeded(seed), mem: txnlog.NewMemFS(), seen: seen}
	s.start()
	for range 80 {
		s.step()
	}
}

func TestACrashAnywhereKeepsAllThatWasAcknowledged(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { tell(t, seed, seen) })
	}
	for _, rare := range []string{"torn tail", "call undone", "purged", "killed"} {
		require.NotZero(t, seen[rare], rare)
	}
}

// FuzzCrashes tries more seeds of the test above.
func FuzzCrashes(f *testing.F) {
	f.Fuzz(func(t *testing.T, seed uint64) { tell(t, seed, map[string]int{}) })
}
