package zkimport

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/tree"
)

// writeDataDir writes a ZooKeeper data directory with one snapshot and one log.
func writeDataDir(t testing.TB, snapshot, log []byte) Options {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "snapshot.1"), snapshot, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "log.2"), log, 0o600))
	return Options{DataDir: dir, ID: 1, EpochMargin: 1}
}

func created(zxid int64, path string) []byte {
	return entry(zxid, txnCreate, path, "", acl.Open(), false, -1)
}

func TestTheLogSuppliesAnACLThatAFuzzySnapshotLacks(t *testing.T) {
	foreign := acl.List{{Scheme: "plugin", ID: "x", Perms: acl.All}}
	dt, report, err := recoverTree(t.Context(), writeDataDir(t,
		snapshotOf(encodeZnode("/a", "", unlistedKey, 2, 0)), logOf(entry(2, txnCreate, "/a", "", foreign, false, 1))))
	require.NoError(t, err)
	assert.Equal(t, foreign, served(dt)[1].ACL)
	assert.Contains(t, report.Warnings[1], "match nobody")
	assert.False(t, report.DigestVerified)
}

func TestClosingASessionDeletesWhatItOwnsWithOrWithoutAList(t *testing.T) {
	for _, body := range [][]any{{}, {0}, {1, "/abc"}} {
		dt, report, err := recoverTree(t.Context(), writeDataDir(t,
			snapshotOf(encodeZnode("/abc", "", openKey, 1, someSession)), logOf(entry(2, txnCloseSession, body...))))
		require.NoError(t, err)
		assert.Zero(t, report.DroppedEphemerals)
		root, _ := dt.Exists(nil, "/")
		assert.EqualValues(t, 2, root.Pzxid)
	}
}

func TestAnEpochRestartsTheCounterAndAnErrorMayRepeatAZxid(t *testing.T) {
	const second = 5<<32 | 1
	o := writeDataDir(t, snapshotOf(), logOf(created(2, "/a"), entry(2, txnError, -110), created(second, "/b"),
		entry(second+1, txnReconfig, tree.ConfigPath, "server.1=old", -1)))
	o.NewDir = t.TempDir()
	report, err := Import(t.Context(), o)
	require.NoError(t, err)
	assert.Equal(t, 6, report.Znodes)
	assert.EqualValues(t, 6, report.Epoch)
}

func TestAnInconsistentStateIsRefused(t *testing.T) {
	wrongDigest := []any{digestVersion, int64(1)}
	for _, c := range []struct {
		want          string
		snapshot, log []byte
	}{
		{`the ACL of "/a"`, snapshotOf(encodeZnode("/a", "", unlistedKey, 1, 0)), logOf()},
		{`the parent of "/a/b"`, snapshotOf(encodeZnode("/a/b", "", openKey, 1, 0)), logOf()},
		{"the end of the log is missing", snapshotOf(encodeZnode("/a", "", openKey, 3, 0)), logOf(created(2, "/b"))},
		{"the end of the log is missing", sealed(sealed(snapshotOf(), int64(0), 2, int64(0)), int64(3)), logOf()},
		{"ZooKeeper recorded 1", sealed(snapshotOf(), int64(1), digestVersion, int64(1)), logOf()},
		{
			"ZooKeeper recorded 1",
			snapshotOf(), logOf(entry(2, txnCloseSession, wrongDigest...), entry(3, txnError, -101)),
		},
		{"0x3 comes after 0x1", snapshotOf(), logOf(created(3, "/a"))},
		{"0x100000002 comes after 0x1", snapshotOf(), logOf(created(1<<32|2, "/a"))},
		{"type, 99, is unknown", snapshotOf(), logOf(entry(2, 99))},
		{"malformed", snapshotOf(), logOf(entry(2, txnMulti, math.MaxInt32))},
	} {
		_, _, err := recoverTree(t.Context(), writeDataDir(t, c.snapshot, c.log))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestATornLastEntryIsLeftOutButDamageIsRefused(t *testing.T) {
	first, second := created(2, "/a"), created(3, "/b")
	read := func(log []byte) (entries int, torn bool, err error) {
		torn, err = readLog(bytes.NewReader(log), func([]byte) error {
			entries++
			return nil
		})
		return entries, torn, err
	}
	for written := 8; written < len(second)-1; written++ {
		entries, torn, err := read(logOf(first, second[:written]))
		require.NoError(t, err)
		require.True(t, torn)
		require.Equal(t, 1, entries)
	}
	both := slices.Concat(first, second)
	for bit := range 8 * len(both) {
		damaged := slices.Clone(both)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, _, err := read(logOf(damaged))
		require.Error(t, err, "bit %d", bit)
	}
	_, _, err := read(logOf(make([]byte, len(first)), second))
	assert.Error(t, err, "a hole")
}

func TestAHugeLengthFieldCausesNoHugeAllocation(t *testing.T) {
	const huge = math.MaxInt32
	header := encode([]byte("ZKSN"), 2, int64(-1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, counts := range [][]any{{huge}, {0, huge}, {0, 1, int64(1), huge}, {0, 0, huge}} {
		_, err := readSnapshot(file{}, bytes.NewReader(encode(header, counts...)))
		assert.ErrorIs(t, err, errTruncated)
	}
	hugeBlock := encode([]byte("\x82SNAPPY\x00"), 1, 1, string(binary.AppendUvarint(nil, huge)))
	_, err := readSnapshot(file{path: "snapshot.0.snappy"}, bytes.NewReader(hugeBlock))
	assert.ErrorContains(t, err, "corrupt")
	_, err = readLog(bytes.NewReader(logOf(encode(nil, int64(1), huge))), nil)
	assert.ErrorIs(t, err, errTruncated)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
}

func TestDataLargerThanTheBufferSurvives(t *testing.T) {
	data := string(bytes.Repeat([]byte("large"), 400_000))
	dt, _, err := recoverTree(t.Context(), writeDataDir(t,
		snapshotOf(encodeZnode("/a", data, openKey, 1, 0)), logOf(entry(2, txnCreate, "/b", data, acl.Open(), false))))
	require.NoError(t, err)
	for _, path := range []string{"/a", "/b"} {
		got, _, _ := dt.Get(nil, path)
		assert.True(t, got.String() == data, path)
	}
}

// BenchmarkImport imports znodes of 100 bytes, 1,000 to a parent. A tenth of them are in the log.
func BenchmarkImport(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("znodes=", count), func(b *testing.B) {
			o := writeLargeDataDir(b, count)
			for b.Loop() {
				o.NewDir = b.TempDir()
				report, err := Import(b.Context(), o)
				require.NoError(b, err)
				require.True(b, report.DigestVerified)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/znode")
		})
	}
}

func writeLargeDataDir(b *testing.B, count int) Options {
	data := string(make([]byte, 100))
	var rows, entries [][]byte
	for i := range count {
		path := fmt.Sprintf("/folder-%d", i/1000)
		if i%1000 > 0 {
			path = fmt.Sprintf("%s/znode-%d", path, i)
		}
		if i < count/10*9 {
			rows = append(rows, encodeZnode(path, data, openKey, 1, 0))
		} else {
			entries = append(entries, entry(int64(len(entries)+2), txnCreate, path, data, acl.Open(), false, -1))
		}
	}
	snapshot := snapshotOf(rows...)
	db, err := readSnapshot(file{zxid: 1}, bytes.NewReader(snapshot))
	require.NoError(b, err)
	_, err = readLog(bytes.NewReader(logOf(entries...)), db.replay)
	require.NoError(b, err)
	entries = append(entries, entry(db.last+1, txnCloseSession, 0, digestVersion, db.digestSum()))
	return writeDataDir(b, snapshot, logOf(entries...))
}
