package transport_test

import (
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/transport"
)

// In a saturated process a socket polls for data, and must still behave like any other connection.
func TestSocketInASaturatedProcessDeliversDataDeadlinesAndTheEnd(t *testing.T) {
	l := listen(t, transport.TCP{}, anyPort)
	near, far := connect(t, transport.TCP{}, l)
	var stopped atomic.Bool
	var busy sync.WaitGroup
	defer busy.Wait()
	defer stopped.Store(true)
	for range 2 * runtime.GOMAXPROCS(0) {
		busy.Go(func() {
			for !stopped.Load() {
			}
		})
	}
	read := func(c net.Conn) error {
		_, err := c.Read(make([]byte, 1))
		return err
	}

	// These waits also give the socket time to notice the load.
	for range 3 {
		require.NoError(t, near.SetReadDeadline(time.Now().Add(150*time.Millisecond)))
		require.ErrorIs(t, read(near), os.ErrDeadlineExceeded)
	}
	require.NoError(t, near.SetReadDeadline(time.Time{}))
	time.AfterFunc(20*time.Millisecond, func() {
		_, _ = far.Write([]byte{1}) // the read below shows whether it arrived
		far.Close()
	})
	require.NoError(t, read(near))
	require.ErrorIs(t, read(near), io.EOF)
	require.NoError(t, near.Close())
	require.ErrorIs(t, read(near), net.ErrClosed)
}
