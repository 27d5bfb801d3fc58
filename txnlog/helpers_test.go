package txnlog_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

const noPin = math.MaxInt64

var errInjected = errors.New("injected fault")

func zxid(epoch, counter uint32) txnlog.Zxid { return txnlog.NewZxid(epoch, counter) }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// recordRange returns the records of an epoch with the counters from..to. Each has 100 bytes of data.
func recordRange(epoch, from, to uint32) []txnlog.Record {
	var records []txnlog.Record
	for c := from; c <= to; c++ {
		data := bytes.Repeat([]byte{byte(epoch), byte(c)}, 50)
		records = append(records, txnlog.Record{Zxid: zxid(epoch, c), Time: int64(c / 3), Data: data})
	}
	return records
}

// state returns the content of the snapshot at z.
func state(z txnlog.Zxid) []byte { return []byte("the state at " + z.String()) }

// A fixture's segments hold six batches, if each batch has one record from recordRange.
const (
	blockSize   = 64
	firstBatch  = 4 * blockSize
	batchSize   = 3 * blockSize
	segmentSize = firstBatch + 6*batchSize
)

// A fixture is a log with small segments, and helpers to damage and inspect its files.
type fixture struct {
	*txnlog.Log
	t       testing.TB
	dir     string
	options txnlog.Options
	mem     *txnlog.MemFS // nil on a real disk
	// before, if set, is called before each operation on mem. An error from it fails the operation.
	before func(faultfs.Op, string) error
}

func unopened(t testing.TB, mem *txnlog.MemFS) *fixture {
	f := &fixture{t: t, dir: "data", mem: mem}
	disk := faultfs.Wrap(mem, func(op faultfs.Op, path string) error {
		if f.before == nil {
			return nil
		}
		return f.before(op, path)
	})
	f.options = txnlog.Options{SegmentSize: segmentSize, BlockSize: blockSize, FS: disk}
	return f
}

func inMemory(t testing.TB) *fixture { return unopened(t, txnlog.NewMemFS()).open() }

func onDisk(t testing.TB, segmentSize int64) *fixture {
	f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "new", "data")}
	f.options = txnlog.Options{FS: txnlog.OS(), SegmentSize: segmentSize, BlockSize: blockSize}
	t.Cleanup(func() { f.Close() })
	return f.open()
}

func onEachFS(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("memory", func(t *testing.T) { test(t, inMemory(t)) })
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t, segmentSize)) })
}

func (f *fixture) open() *fixture {
	f.t.Helper()
	l, err := txnlog.Open(f.dir, f.options)
	require.NoError(f.t, err)
	f.Log = l
	return f
}

func (f *fixture) reopen() txnlog.Recovered {
	f.t.Helper()
	require.NoError(f.t, f.Close())
	return f.open().Recovered()
}

// crashed returns an unopened fixture with what a power cut would leave now.
func (f *fixture) crashed() *fixture { return unopened(f.t, f.mem.AfterCrash(nil)) }

// requireOpenFails asserts that Open reports damage and changes no file. It returns the damage.
func (f *fixture) requireOpenFails() *txnlog.DamageError {
	f.t.Helper()
	before := f.contents()
	_, err := txnlog.Open(f.dir, f.options)
	var damage *txnlog.DamageError
	require.ErrorAs(f.t, err, &damage)
	require.Equal(f.t, before, f.contents())
	return damage
}

// add appends each record as a batch of its own.
func (f *fixture) add(records []txnlog.Record) {
	f.t.Helper()
	for i := range records {
		require.NoError(f.t, f.Append(records[i:i+1], 0))
	}
}

// writeSnapshot starts a snapshot at z with the given content, and leaves it unfinished.
func (f *fixture) writeSnapshot(z txnlog.Zxid, data []byte) *txnlog.SnapshotWriter {
	f.t.Helper()
	w, err := f.CreateSnapshot(z)
	require.NoError(f.t, err)
	_, err = w.Write(data)
	require.NoError(f.t, err)
	return w
}

func (f *fixture) snapshot(z txnlog.Zxid) {
	require.NoError(f.t, f.writeSnapshot(z, state(z)).Commit())
}
func (f *fixture) install(z txnlog.Zxid) {
	require.NoError(f.t, f.writeSnapshot(z, state(z)).Install())
}

func (f *fixture) purge(keep int, pin txnlog.Zxid) txnlog.Zxid {
	base, err := f.Purge(keep, pin)
	require.NoError(f.t, err)
	return base
}

func (f *fixture) prepare() {
	for f.WantsPrepare() {
		_, err := f.Prepare()
		require.NoError(f.t, err)
	}
}

func (f *fixture) read(after, upto txnlog.Zxid) []txnlog.Record {
	f.t.Helper()
	records, err := f.Read(after, upto, math.MaxInt)
	require.NoError(f.t, err)
	return records
}

func readSnapshot(l *txnlog.Log, z txnlog.Zxid) ([]byte, error) {
	r, err := l.OpenSnapshot(z)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func lastOf(r txnlog.Recovered) txnlog.Zxid {
	return slices.Max(append([]txnlog.Zxid{r.Base}, r.Ends...))
}

// files returns the paths of the log's files whose names begin with prefix.
func (f *fixture) files(prefix string) []string {
	names, err := f.options.FS.List(f.dir)
	require.NoError(f.t, err)
	var paths []string
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && name != "lock" && name != "quarantine" {
			paths = append(paths, filepath.Join(f.dir, name))
		}
	}
	return paths
}

func (f *fixture) edit(path string, do func(txnlog.File) error) {
	file, err := f.options.FS.Open(path)
	require.NoError(f.t, err)
	defer file.Close()
	require.NoError(f.t, do(file))
}

func (f *fixture) size(path string) (size int64) {
	f.edit(path, func(file txnlog.File) (err error) {
		size, err = file.Size()
		return err
	})
	return size
}

func (f *fixture) load(path string) []byte {
	data := make([]byte, f.size(path))
	f.edit(path, func(file txnlog.File) error {
		_, err := file.ReadAt(data, 0)
		return err
	})
	return data
}

func (f *fixture) store(path string, data []byte) {
	file, err := f.options.FS.Create(path)
	require.NoError(f.t, err)
	defer file.Close()
	_, err = file.WriteAt(data, 0)
	require.NoError(f.t, err)
}

func (f *fixture) contents() map[string][]byte {
	all := map[string][]byte{}
	for _, path := range f.files("") {
		all[path] = f.load(path)
	}
	return all
}

// flip flips one bit by rewriting the whole file, without a sync.
func (f *fixture) flip(path string, offset int) {
	data := f.load(path)
	data[offset] ^= 1 << (offset % 8)
	f.store(path, data)
}

func (f *fixture) remove(paths ...string) {
	for _, path := range paths {
		require.NoError(f.t, f.options.FS.Remove(path))
	}
}

// recordOps returns the file system operations that do performs.
func (f *fixture) recordOps(do func()) []faultfs.Op {
	var ops []faultfs.Op
	f.before = func(op faultfs.Op, _ string) error {
		ops = append(ops, op)
		return nil
	}
	do()
	f.before = nil
	return ops
}

// failOnce fails the next operation of the given kind.
func (f *fixture) failOnce(kind faultfs.Op) {
	f.before = func(op faultfs.Op, _ string) error {
		if op != kind {
			return nil
		}
		f.before = nil
		return errInjected
	}
}
