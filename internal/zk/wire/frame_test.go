package wire_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// A chunkedReader limits each read to the next of the given sizes, which it cycles through.
type chunkedReader struct {
	io.Reader
	sizes []int
}

func (r *chunkedReader) Read(p []byte) (int, error) {
	r.sizes = append(r.sizes[1:], r.sizes[0])
	return r.Reader.Read(p[:min(len(p), r.sizes[0])])
}

func TestFramesAreReassembledFromReadsOfAnySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		var bodies [][]byte
		anySize := rapid.SampledFrom([]int{0, 1, 508, 509, 3000, 65532, 65533, 300_000})
		for i, size := range rapid.SliceOfN(anySize, 1, 12).Draw(t, "sizes") {
			bodies = append(bodies, bytes.Repeat([]byte{byte(i)}, size))
			stream = wire.EndFrame(append(wire.BeginFrame(stream), bodies[i]...), len(stream))
		}
		pieces := rapid.SliceOfN(rapid.SampledFrom([]int{3, 511, 4096, 1 << 20}), 1, 4).Draw(t, "pieces")
		frames := wire.FrameReader{In: &chunkedReader{bytes.NewReader(stream), pieces}, Limit: 300_000}
		for _, want := range bodies {
			got, err := frames.Next()
			require.NoError(t, err)
			require.True(t, bytes.Equal(want, got))
		}
		_, err := frames.Next()
		require.ErrorIs(t, err, io.EOF)
	})
}

func TestEveryAcceptedWriteCanBeDecodedFromTheLog(t *testing.T) {
	word := rapid.SampledFrom([]int32{-1, -1, 0, 0, 0, 1, 2, 4, 5, 13, 15, 19, 21, 1 << 30})
	rapid.Check(t, func(t *rapid.T) {
		var body []byte
		for _, w := range rapid.SliceOfN(word, 0, 24).Draw(t, "words") {
			body = jute.AppendInt(body, w)
			if rapid.IntRange(0, 5).Draw(t, "bool") == 0 {
				body = append(body, byte(w&1))
			}
		}
		for opcode := zkops.Opcode(-12); opcode < 110; opcode++ {
			x := wire.Exchange{WireOpcode: opcode}
			r := jute.NewReader(body)
			if x.ReadRequest(&r, nil) == nil && x.Opcode.IsWrite() {
				record := zkops.Record{Opcode: x.Opcode, Op: x.Op, Ops: x.Ops}
				require.NoError(t, new(zkops.Record).Decode(record.Encode()))
			}
		}
	})
}

func TestErrorsOfTheSessionHaveNoCode(t *testing.T) {
	for _, err := range []error{
		backend.ErrSuspended, backend.ErrClosed, backend.ErrConnectionLost,
		backend.ErrOutcomeUnknown, backend.ErrSessionExpired,
	} {
		_, ok := wire.CodeOf(err)
		require.False(t, ok, err)
	}
	for code := wire.Code(-130); code <= 0; code++ {
		if back, ok := wire.CodeOf(code.Err()); ok {
			require.Equal(t, code, back)
		}
	}
}

func TestMultiIsNotDecodedPastTheLimitOnSteps(t *testing.T) {
	check := jute.AppendInt(jute.AppendString(zkops.AppendMultiHeader(nil, zkops.OpCheck, false, -1), "/"), 0)
	x := wire.Exchange{WireOpcode: zkops.OpMulti}
	in := jute.NewReader(bytes.Repeat(check, backend.MaxMultiOps+2))
	require.ErrorIs(t, x.ReadRequest(&in, nil), backend.ErrTooLarge)
	require.Greater(t, in.Len(), len(check))
	require.Empty(t, x.Ops)
}
