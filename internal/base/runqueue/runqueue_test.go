package runqueue_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/runqueue"
)

func TestMonitorFollowsTheLoadUpAndDown(t *testing.T) {
	m := runqueue.NewMonitor()
	defer m.Close()
	var stopped atomic.Bool
	var busy sync.WaitGroup
	for range 4 * runtime.GOMAXPROCS(0) {
		busy.Go(func() {
			for !stopped.Load() {
			}
		})
	}
	stop := sync.OnceFunc(func() {
		stopped.Store(true)
		busy.Wait()
	})
	defer stop()

	require.Eventually(t, func() bool {
		m.Yield()
		return m.Saturated() && m.Delay() >= 5*time.Millisecond
	}, time.Minute, time.Millisecond)
	stop()
	require.Eventually(t, func() bool { return !m.Saturated() }, time.Minute, time.Millisecond)
}

func TestMonitorMeasuresNoDelayOnFakeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := runqueue.NewMonitor()
		defer m.Close()
		for range 3 {
			m.Measure()
			time.Sleep(time.Hour)
		}
		require.Zero(t, m.Delay())
		require.False(t, m.Saturated())
	})
}
