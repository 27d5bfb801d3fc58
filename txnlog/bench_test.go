package txnlog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
)

// appendNext appends batch, and then advances its zxids so that it can be appended again.
func appendNext(b *testing.B, l *txnlog.Log, batch []txnlog.Record) {
	last := batch[len(batch)-1].Zxid
	if err := l.Append(batch, last); err != nil {
		b.Fatal(err)
	}
	for i := range batch {
		batch[i].Zxid = last + 1 + txnlog.Zxid(i)
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, records := range []uint32{1, 64, 1024} {
		for _, prepared := range []bool{true, false} {
			b.Run(fmt.Sprintf("records=%d/prepared=%t", records, prepared), func(b *testing.B) {
				f := onDisk(b, 0)
				batch := recordRange(1, 1, records)
				b.SetBytes(100 * int64(records))
				b.ReportAllocs()
				for b.Loop() {
					if prepared && f.WantsPrepare() {
						b.StopTimer()
						f.prepare()
						b.StartTimer()
					}
					appendNext(b, f.Log, batch)
				}
			})
		}
	}
}

const benchRecords = 512_000

func filled(b *testing.B) *fixture {
	f := onDisk(b, 0)
	batch := recordRange(1, 1, 64)
	for range benchRecords / len(batch) {
		appendNext(b, f.Log, batch)
	}
	return f
}

func BenchmarkRead(b *testing.B) {
	f := filled(b)
	r := seeded(1)
	for _, maxBytes := range []int{100, 1 << 20} {
		b.Run(fmt.Sprint("bytes=", maxBytes), func(b *testing.B) {
			b.SetBytes(int64(maxBytes))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.Read(zxid(1, r.Uint32N(benchRecords/2)), noPin, maxBytes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	f := filled(b)
	b.SetBytes(100 * benchRecords)
	b.ReportAllocs()
	for b.Loop() {
		f.reopen()
	}
}

func BenchmarkFirstAppendInMemory(b *testing.B) {
	records := recordRange(1, 1, 1)
	b.ReportAllocs()
	for b.Loop() {
		l, err := txnlog.Open("data", txnlog.Options{FS: txnlog.NewMemFS()})
		require.NoError(b, err)
		for l.WantsPrepare() {
			_, err = l.Prepare()
		}
		require.NoError(b, err)
		require.NoError(b, l.Append(records, 0))
	}
}

func BenchmarkRecords(b *testing.B) {
	records := recordRange(1, 1, 1000)
	encoded := txnlog.AppendRecords(nil, records)
	b.Run("append=1000", func(b *testing.B) {
		var buf []byte
		for b.Loop() {
			buf = txnlog.AppendRecords(buf[:0], records)
		}
	})
	b.Run("parse=1000", func(b *testing.B) {
		var parsed []txnlog.Record
		for b.Loop() {
			parsed, _ = txnlog.ParseRecords(parsed[:0], encoded)
		}
	})
}
