package jute_test

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zk/jute"
)

func TestValuesUseZooKeepersEncodingAndRoundTrip(t *testing.T) {
	b := jute.AppendBool(jute.AppendLong(jute.AppendInt(nil, -2), 1<<40), true)
	b = jute.AppendBuffer(jute.AppendBuffer(jute.AppendString(b, "/a"), nil), []byte{})
	require.Equal(t, "fffffffe"+"0000010000000000"+"01"+"000000022f61"+"ffffffff"+"00000000", hex.EncodeToString(b))

	r := jute.NewReader(b)
	require.EqualValues(t, -2, r.Int())
	require.EqualValues(t, 1<<40, r.Long())
	require.True(t, r.Bool())
	require.Equal(t, "/a", r.Text())
	require.Nil(t, r.Buffer())
	require.Equal(t, []byte{}, r.Buffer())
	require.NoError(t, r.Err())
}

func TestInvalidLengthFailsEveryLaterRead(t *testing.T) {
	for _, length := range []int32{-2, 9, 1<<31 - 1} {
		input := jute.AppendLong(jute.AppendInt(nil, length), -1)
		buffer, list := jute.NewReader(input), jute.NewReader(input)
		require.Nil(t, buffer.Buffer())
		require.Zero(t, list.Count(1))
		for _, r := range []jute.Reader{buffer, list} {
			require.Zero(t, r.Int())
			require.ErrorIs(t, r.Err(), jute.ErrMalformed)
		}
	}
}

func TestNullListIsEmpty(t *testing.T) {
	r := jute.NewReader(jute.AppendInt(nil, -1))
	require.Zero(t, r.Count(4))
	require.NoError(t, r.Err())
}
