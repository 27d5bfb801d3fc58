package ticker_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/ticker"
)

func TestCallsFallOnMultiplesOfThePeriodWheneverItStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		stop := make(chan struct{})
		time.Sleep(300 * time.Millisecond)
		var calls []time.Duration
		ticker.Every(time.Second, stop, func() {
			calls = append(calls, time.Since(began))
			if len(calls) == 3 {
				close(stop)
			}
		})
		require.Equal(t, []time.Duration{time.Second, 2 * time.Second, 3 * time.Second}, calls)
	})
}
