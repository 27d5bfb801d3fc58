package guard_test

import (
	"io"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/guard"
)

func TestPanicBecomesAnErrorWithItsValueAndStack(t *testing.T) {
	err := guard.Call(func() error { panic(io.EOF) })
	require.EqualError(t, err, "panic: EOF")
	require.ErrorIs(t, err, io.EOF)
	require.Contains(t, guard.StackOf(err).Value.String(), "guard_test.go")
	require.Zero(t, guard.StackOf(io.EOF))
}

func TestGroupReportsAGoroutineThatExits(t *testing.T) {
	var failure error
	g := guard.Group{Failed: func(err error) { failure = err }}
	g.Go(runtime.Goexit)
	g.Wait()
	require.ErrorContains(t, failure, "Goexit")
}

func TestAwaitGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := guard.Go(func() { time.Sleep(1500 * time.Millisecond) }, nil)
		require.False(t, guard.Await(done, time.Second))
		require.True(t, guard.Await(done, time.Second))
	})
}
