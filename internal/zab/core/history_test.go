package core

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"
)

// A burst of small records leaves the cache with a long backing array, and under steady load the cache never
// becomes empty. The array must not keep the data of evicted records alive.
func TestEvictedRecordsAreNotKeptAliveByABusyCache(t *testing.T) {
	const large, limit = 64 << 10, 1 << 20
	var h history
	add := func(data []byte) { h.append(Record{Zxid: max(h.last, 1<<32) + 1, Data: data}) }
	for len(h.cache) < 10_000 || cap(h.cache)-len(h.cache) < 1000 {
		add(nil)
	}
	var values []weak.Pointer[[large]byte]
	for range 500 {
		value := new([large]byte)
		values = append(values, weak.Make(value))
		h.durable = h.last
		add(value[:])
		h.evict(h.durable, limit)
	}

	runtime.GC()
	alive := 0
	for _, value := range values {
		if value.Value() != nil {
			alive += large
		}
	}
	require.LessOrEqual(t, alive, 2*limit)
	require.Len(t, h.cache, 1)
}
