package txnlog_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestSnapshotsOfAnySizeAreReadBack(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		for i, size := range []int{0, 1, 256 << 10, 600_000} {
			z := zxid(1, uint32(i+1))
			data := randomBytes(size)
			w := f.writeSnapshot(z, nil)
			for piece := range slices.Chunk(data, 100_000) {
				_, err := w.Write(piece)
				require.NoError(t, err)
			}
			require.NoError(t, w.Install())
			require.Equal(t, z, f.reopen().Snapshot)
			got, err := readSnapshot(f.Log, z)
			require.NoError(t, err)
			require.Equal(t, data, got)
		}
	})
}

func TestALargeSnapshotIsSyncedAsItGrows(t *testing.T) {
	f := inMemory(t)
	require.Contains(t, f.recordOps(func() { f.writeSnapshot(zxid(1, 1), make([]byte, 5<<20)).Abort() }), faultfs.Sync)
	require.Empty(t, f.files("incomplete"))
}

func TestASnapshotReaderReturnsNothingUnverified(t *testing.T) {
	data := randomBytes(300_000)
	for name, damage := range map[string]func([]byte) []byte{
		"flipped": func(b []byte) []byte {
			b[290_000] ^= 1
			return b
		},
		"without end": func(b []byte) []byte { return b[:len(b)-8] },
		"extended":    func(b []byte) []byte { return append(b, 0) },
		"chunk lost":  func(b []byte) []byte { return slices.Delete(b, 20, 20+8+256<<10) },
	} {
		t.Run(name, func(t *testing.T) {
			f := inMemory(t)
			require.NoError(t, f.writeSnapshot(zxid(1, 1), data).Install())
			path := f.files("snapshot")[0]
			f.store(path, damage(f.load(path)))

			got, err := readSnapshot(f.Log, zxid(1, 1))
			require.ErrorAs(t, err, new(*txnlog.DamageError))
			require.Equal(t, data[:len(got)], got)
		})
	}
}

func TestInstallReplacesTheWholeHistory(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		f.add(recordRange(1, 1, 20))
		incoming := f.writeSnapshot(zxid(2, 7), state(zxid(2, 7)))
		late := f.writeSnapshot(zxid(1, 20), nil)
		f.snapshot(zxid(1, 10))
		require.NoError(t, incoming.Install())
		incoming.Abort()
		require.NoError(t, late.Commit(), "an outdated snapshot is dropped quietly")
		require.Empty(t, f.files("log"))
		require.Empty(t, f.files("incomplete"))
		require.Len(t, f.files("snapshot"), 1)
		_, err := f.Read(zxid(1, 10), noPin, 1)
		require.ErrorIs(t, err, txnlog.ErrPurged)

		z := zxid(2, 7)
		require.Equal(t, txnlog.Recovered{DiskID: f.Recovered().DiskID, Snapshot: z, Base: z, Committed: z}, f.reopen())
		require.Error(t, f.Append(recordRange(1, 21, 21), 0))
		f.add(recordRange(2, 8, 9))
		require.Equal(t, recordRange(2, 8, 9), f.read(z, noPin))
	})
}

func TestASnapshotThatDoesNotFitTheLogIsRefused(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 3))
	require.ErrorContains(t, f.writeSnapshot(zxid(1, 4), nil).Commit(), "does not hold")
	w := f.writeSnapshot(zxid(1, 3), nil)
	require.ErrorContains(t, w.Install(), "over a log that reaches 1.3")
	require.ErrorContains(t, w.Commit(), "already finished")
	require.Empty(t, f.files("incomplete"))
	require.Zero(t, f.reopen().Snapshot)
}
