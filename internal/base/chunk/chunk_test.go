package chunk_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/chunk"
)

const (
	seed     = 7
	overhead = 8 // a chunk's length and checksum
)

var errDamaged = errors.New("damaged")

// encode returns a stream with a flush after each part.
func encode(t *testing.T, parts ...string) []byte {
	var stream bytes.Buffer
	w := chunk.NewWriter(&stream, seed)
	for _, part := range parts {
		_, err := io.WriteString(w, part)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.NoError(t, w.Close())
	return stream.Bytes()
}

func newReader(in io.Reader, start chunk.Position) *chunk.Reader {
	return chunk.NewReader(in, start, func(offset int64, reason string) error {
		return fmt.Errorf("%w at %d: %s", errDamaged, offset, reason)
	})
}

func decode(stream []byte) (string, error) {
	data, err := io.ReadAll(newReader(bytes.NewReader(stream), chunk.Position{Checksum: seed}))
	return string(data), err
}

func TestDataIsSplitIntoFullChunksAndReadBack(t *testing.T) {
	for size, chunks := range map[int]int{0: 1, 1: 2, chunk.MaxSize: 2, chunk.MaxSize + 1: 3} {
		want := strings.Repeat("x", size)
		stream := encode(t, want)
		require.Len(t, stream, size+chunks*overhead)
		got, err := decode(stream)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestDamageIsReportedAndUnverifiedBytesAreNotReturned(t *testing.T) {
	const size = len("one") + overhead
	stream := encode(t, "one", "two")
	damaged := [][]byte{
		slices.Concat(stream, []byte{0}),                                   // a byte after the end
		slices.Concat(stream[:size], stream[2*size:]),                      // a missing chunk
		slices.Concat(stream[size:2*size], stream[:size], stream[2*size:]), // reordered chunks
	}
	for i := range stream {
		flipped := slices.Clone(stream)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, stream[:i])
	}
	for _, input := range damaged {
		got, err := decode(input)
		require.ErrorIs(t, err, errDamaged)
		require.Contains(t, []string{"", "one", "onetwo"}, got)
	}
}

func TestReaderResumesAtAPosition(t *testing.T) {
	stream := encode(t, "one", "two")
	first := newReader(bytes.NewReader(stream), chunk.Position{Checksum: seed})
	require.NoError(t, first.Next())
	at := first.Position()
	rest, err := io.ReadAll(newReader(bytes.NewReader(stream[at.Offset:]), at))
	require.NoError(t, err)
	require.Equal(t, "two", string(rest))
}

func TestReadErrorIsNotReportedAsDamage(t *testing.T) {
	failure := errors.New("injected")
	r := newReader(iotest.ErrReader(failure), chunk.Position{})
	require.Equal(t, failure, r.Next())
	require.Equal(t, failure, r.Err())
}
