package clock

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSuspendedTimeCountsAndIsNeverTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		suspended := time.Hour // before the clock was made
		c := NewWithSuspensions(func() time.Duration { return suspended })
		require.Zero(t, c.Elapsed())

		suspended += time.Minute
		time.Sleep(refreshInterval)
		require.Equal(t, time.Minute+refreshInterval, c.Elapsed())

		suspended = 0
		time.Sleep(refreshInterval)
		require.Equal(t, time.Minute+2*refreshInterval, c.Elapsed())
	})
}

func TestDelayWhileAskingTheSystemMakesTheClockNeitherSlowNorFast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var suspended, delay time.Duration
		c := NewWithSuspensions(func() time.Duration {
			time.Sleep(delay)
			return suspended - delay
		})

		suspended, delay = time.Minute, time.Second
		require.Equal(t, time.Minute, c.Elapsed(), "the time at which the call began")
		delay = 0
		require.Equal(t, time.Minute+time.Second, c.Elapsed())
	})
}

func TestReadingsInQuickSuccessionAskTheSystemOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		c := NewWithSuspensions(func() time.Duration {
			asked++
			return 0
		})
		asked = 0
		for range 100 {
			c.Elapsed()
			time.Sleep(refreshInterval / 100)
		}
		require.Equal(t, 1, asked)
	})
}

func TestClockInABubbleFollowsItsTimeExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New()
		for i := range time.Duration(1000) {
			require.EqualValues(t, i, c.Elapsed()/time.Hour)
			require.Zero(t, c.Elapsed()%time.Hour)
			time.Sleep(time.Hour)
		}
	})
}

func TestSystemClockIsNeverAheadOfRealTime(t *testing.T) {
	began := time.Now()
	c := New()
	for range 1000 {
		c.refresh(0)
	}
	elapsed := c.Elapsed()
	// The clock may have been made during a delay, which then counts twice.
	require.LessOrEqual(t, elapsed, 2*time.Since(began))
}

// BenchmarkElapsed compares a reading with the monotonic clock alone. Every local read takes one.
func BenchmarkElapsed(b *testing.B) {
	c := New()
	b.Run("clock", func(b *testing.B) {
		for b.Loop() {
			c.Elapsed()
		}
	})
	b.Run("monotonic", func(b *testing.B) {
		for b.Loop() {
			_ = time.Since(c.began)
		}
	})
}
