package core

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"
)

// A burst of small records leaves the cache a long array, and steady load never
// lets it run empty.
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
		values, h.durable = append(values, weak.Make(value)), h.last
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
