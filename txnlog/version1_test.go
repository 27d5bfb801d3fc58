package txnlog_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// onEachVersion1 runs test on directories that were written in format version 1. Each has 16 records in
// three segments, and a snapshot at the third record.
func onEachVersion1(t *testing.T, test func(*testing.T, *fixture)) {
	for _, stop := range []string{"closed", "killed"} {
		t.Run(stop, func(t *testing.T) {
			f := unopened(t, txnlog.NewMemFS())
			require.NoError(t, f.mem.MkdirAll(f.dir))
			paths, err := filepath.Glob(filepath.Join("testdata", "v1", stop, "*"))
			require.NoError(t, err)
			for _, path := range paths {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				f.store(filepath.Join(f.dir, filepath.Base(path)), content)
			}
			test(t, unopened(t, f.mem.Copy()))
		})
	}
}

func requireVersion1Contents(t *testing.T, f *fixture) {
	found := f.Recovered()
	require.Equal(t, txnlog.Recovered{
		DiskID:    found.DiskID,
		Epochs:    txnlog.Epochs{Accepted: 2, Current: 1},
		Snapshot:  zxid(1, 3),
		Committed: zxid(1, 3),
		Ends:      []txnlog.Zxid{zxid(1, 16)},
	}, found)
	require.Equal(t, recordRange(1, 1, 16), f.read(0, noPin))
}

func TestVersion1IsReadCompletelyAndItsSegmentsAreNeverWritten(t *testing.T) {
	onEachVersion1(t, func(t *testing.T, f *fixture) {
		old := f.files("log")
		f.before = func(op faultfs.Op, path string) error {
			if op == faultfs.Write || op == faultfs.Truncate {
				require.NotContains(t, old, path)
			}
			return nil
		}
		requireVersion1Contents(t, f.open())
		f.add(recordRange(1, 17, 18))
		require.NoError(t, f.Truncate(zxid(1, 8)))
		f.add(recordRange(1, 9, 10))
		require.False(t, f.reopen().Copied)
		require.Equal(t, recordRange(1, 1, 10), f.read(0, noPin))
	})
}

func TestACrashDuringTheUpgradeLosesNothing(t *testing.T) {
	onEachVersion1(t, func(t *testing.T, f *fixture) {
		r := seeded(1)
		f.before = func(faultfs.Op, string) error {
			for range 4 {
				requireVersion1Contents(t, unopened(t, f.mem.AfterCrash(r)).open())
			}
			return nil
		}
		f.open()
	})
}

// A release that knows only version 1 reads one sector of meta. It reports a newer version, and not damage,
// only if that sector holds a whole header with a correct checksum.
func TestVersion1CanTellThatMetaIsNewer(t *testing.T) {
	onEachVersion1(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.open().SetIdentity(1, randomBytes(txnlog.MaxIdentitySize)))
		sector := f.load(f.files("meta")[0])[:512:512]
		end := 8 + binary.LittleEndian.Uint16(sector[6:])
		want := crc32.Checksum(sector[:end], crc32.MakeTable(crc32.Castagnoli))
		require.Equal(t, want, binary.LittleEndian.Uint32(sector[end:]))
		require.EqualValues(t, 2, binary.LittleEndian.Uint16(sector[4:]))
	})
}

func TestSnapshotIsWrittenByteForByteAsInVersion1(t *testing.T) {
	onEachVersion1(t, func(t *testing.T, old *fixture) {
		content, err := readSnapshot(old.open().Log, zxid(1, 3))
		require.NoError(t, err)
		f := inMemory(t)
		require.NoError(t, f.writeSnapshot(zxid(1, 3), content).Install())
		require.Equal(t, old.load(old.files("snapshot")[0]), f.load(f.files("snapshot")[0]))
	})
}
