package txnlog_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/txnlog"
)

func TestAnyRecordsSurviveEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(rapid.Make[txnlog.Record]()).Draw(t, "records")
		encoded := txnlog.AppendRecords([]byte("x"), records)[1:]
		got, err := txnlog.ParseRecords(recordRange(1, 1, 1), encoded)
		require.NoError(t, err)
		require.True(t, slices.EqualFunc(slices.Concat(recordRange(1, 1, 1), records), got, sameRecord))
		for n := 1; n < len(encoded); n++ {
			_, err := txnlog.ParseRecords(nil, encoded[:n])
			require.Error(t, err)
		}
	})
}

func TestParseRecordsAllocatesOnceAndAliasesItsInput(t *testing.T) {
	encoded := txnlog.AppendRecords(nil, recordRange(1, 1, 100))
	var records []txnlog.Record
	require.EqualValues(t, 1, testing.AllocsPerRun(10, func() { records, _ = txnlog.ParseRecords(nil, encoded) }))
	require.Same(t, &encoded[len(encoded)-100], &records[99].Data[0])
	require.Equal(t, 100, cap(records[0].Data))
}

func FuzzParseRecords(f *testing.F) {
	f.Add(txnlog.AppendRecords(nil, recordRange(1, 1, 3)))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Add([]byte("\x01\xf8\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, src []byte) {
		var records []txnlog.Record
		var err error
		fuzztest.Bounded(t, len(src), func() { records, err = txnlog.ParseRecords(nil, src) })
		if err != nil {
			require.Empty(t, records)
			return
		}
		again, err := txnlog.ParseRecords(nil, txnlog.AppendRecords(nil, records))
		require.NoError(t, err)
		require.Equal(t, records, again)
	})
}
