package rwlock

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadersNeverSeeHalfOfAWrite(t *testing.T) {
	const writers, readers, rounds = 2, 8, 5000
	l := New()
	var first, second int
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range rounds {
				l.Lock()
				first++
				runtime.Gosched()
				second++
				l.Unlock()
				runtime.Gosched()
			}
		})
	}
	for range readers {
		wg.Go(func() {
			for range rounds {
				held := l.RLock()
				seen := first
				runtime.Gosched()
				assert.Equal(t, seen, second)
				held.RUnlock()
			}
		})
	}
	wg.Wait()
	require.Equal(t, writers*rounds, second)
}

func TestWriteClosesTheShardThatAReadHasOpened(t *testing.T) {
	l := New()
	l.RLock().RUnlock()
	require.NotZero(t, l.open.Load())
	l.Lock()
	defer l.Unlock()
	require.Zero(t, l.open.Load())
}

func BenchmarkParallelReads(b *testing.B) {
	l := New()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			l.RLock().RUnlock()
		}
	})
}
