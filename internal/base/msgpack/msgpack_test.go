package msgpack_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/internal/test/fuzztest"
)

type sample struct {
	Data []byte
	Text string
	List []sample
}

func TestDecodeDoesNotAllocateForAFalseLength(t *testing.T) {
	const huge = "\x7f\xff\xff\xff"
	for name, encoded := range map[string]string{
		"bytes":             "\x91\xc6" + huge,
		"bytes as an array": "\x91\xdd" + huge,
		"string":            "\x92\xc0\xdb" + huge,
		"array":             "\x93\xc0\xc0\xdd" + huge,
		"array as a map":    "\x93\xc0\xc0\xdf" + huge,
		"struct as a map":   "\xdf" + huge,
		"unknown field":     "\x94\xc0\xc0\xc0\xc9" + huge + "\x01",
		// The library decodes the value after an empty extension as the extension's content, whatever its type.
		"arrays in an extension": "\x94\xc0\xc0\xc0\xc7\x00\x01" + strings.Repeat("\xdc\xff\xff", 1000),
	} {
		var codec msgpack.Codec
		require.NoError(t, codec.Decode(codec.Append(nil, &sample{}), new(sample)))
		var err error
		allocated := fuzztest.Allocated(func() { err = codec.Decode([]byte(encoded), new(sample)) })
		require.Error(t, err, name)
		require.Less(t, allocated, 32<<10, name)
	}
}

func TestLargeValueIsAllocatedOnce(t *testing.T) {
	const size = 4 << 20
	var codec msgpack.Codec
	var got sample
	encoded := codec.Append(nil, &sample{Data: make([]byte, size)})
	require.Less(t, fuzztest.Allocated(func() { require.NoError(t, codec.Decode(encoded, &got)) }), 2*size)
	require.Len(t, got.Data, size)
}

func TestDeepNestingIsRefusedAndTheCodecStaysUsable(t *testing.T) {
	var codec msgpack.Codec
	nested := []byte("\x94\xc0\xc0\xc0" + strings.Repeat("\x91", 1<<20) + "\x01")
	require.ErrorContains(t, codec.Decode(nested, new(sample)), "depth")

	var got sample
	require.NoError(t, codec.Decode([]byte("\x94\xc0\xa1a\xc0\x91\x01"), &got), "with a later release's field")
	require.Equal(t, sample{Text: "a"}, got)
}

func TestUnknownFieldOfEveryFormatIsSkipped(t *testing.T) {
	later := []any{nil, true, float32(1), 1.5, map[string]int{"a": 1}}
	for _, n := range []int{0, 15, 16, 31, 32, 255, 256, 1 << 16} {
		pairs := map[int]bool{}
		for i := range n {
			pairs[i] = true
		}
		later = append(later, n, -n, n<<30, -n<<30, uint64(n)<<30)
		later = append(later, strings.Repeat("a", n), make([]byte, n), make([]bool, n), pairs)
	}
	var codec msgpack.Codec
	for _, field := range later {
		encoded := codec.Append(nil, []any{nil, "a", nil, field})
		require.NoError(t, codec.Decode(encoded, new(sample)))
		require.ErrorIs(t, codec.Decode(encoded[:len(encoded)-1], new(sample)), io.ErrUnexpectedEOF)
	}
}
