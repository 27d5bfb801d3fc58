package txnlog

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAppenderWritesAreReadableAndPreserveEarlierDataAndFileSize(t *testing.T) {
	const size, start = 6<<20 + 100, 8192
	random := rand.NewChaCha8([32]byte{})
	want := make([]byte, size)
	_, _ = random.Read(want)
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, append(want[:start:start], make([]byte, size-start)...), fileMode))
	f, err := OS().Open(path)
	require.NoError(t, err)
	defer f.Close()
	a := newAppender(f, new(alignedBuffer))

	// The writes are: whole blocks, more than the buffer holds, parts of a block, whole blocks, and a
	// partial block.
	end := start
	for _, length := range []int{4096, 8192, 4<<20 + 4096, 30, 4066, 2<<20 - 7*4096, 100} {
		n, err := a.WriteAt(want[end:end+length], int64(end))
		require.NoError(t, err)
		require.Equal(t, length, n)
		require.NoError(t, f.Sync())
		end += length

		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Len(t, got, size)
		require.Equal(t, want[:end], got[:end])
	}
	require.Equal(t, size, end)
	require.NoError(t, a.Close())
}
