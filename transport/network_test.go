package transport_test

import (
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/transport"
)

// A testNetwork is a network on fake time, where hosts a, b and c listen on their names.
type testNetwork struct {
	*transport.Network
	t         *testing.T
	listeners map[string]net.Listener
}

func withTestNetwork(t *testing.T, test func(*testing.T, testNetwork)) {
	synctest.Test(t, func(t *testing.T) {
		n := testNetwork{transport.NewNetwork(), t, map[string]net.Listener{}}
		for _, name := range []string{"a", "b", "c"} {
			n.listeners[name] = listen(t, n.Host(name), name)
		}
		test(t, n)
	})
}

func (n testNetwork) connect(from, to string) (near, far net.Conn) {
	return connect(n.t, n.Host(from), n.listeners[to])
}

// dial returns the error of a Dial that times out after an hour of fake time.
func (n testNetwork) dial(from, to string) error {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Hour)
	defer cancel()
	_, err := n.Host(from).Dial(ctx, to)
	return err
}

func wantSilence(t *testing.T, c net.Conn) {
	t.Helper()
	require.NoError(t, c.SetReadDeadline(time.Now().Add(time.Hour)))
	require.ErrorIs(t, readError(c), os.ErrDeadlineExceeded)
	require.NoError(t, c.SetReadDeadline(time.Time{}))
}

func wantWaiting(t *testing.T, call <-chan error) {
	t.Helper()
	time.Sleep(time.Minute)
	require.Empty(t, call)
}

func TestPartitionHoldsBytesAndCloseUntilItHeals(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		send(t, a, "before")
		n.Isolate("a")
		send(t, a, "one ")
		send(t, a, "two")
		require.NoError(t, a.Close())

		wantText(t, b, "before")
		wantSilence(t, b)
		send(t, b, "b has not seen the close")

		time.AfterFunc(time.Second, n.Heal)
		wantText(t, b, "one two")
		assert.ErrorIs(t, readError(b), io.EOF)
	})
}

func TestWriterBlocksOnceAPartitionHoldsAMebibyte(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		n.Block("a", "b")
		require.NoError(t, a.SetWriteDeadline(time.Now().Add(time.Second)))
		held, err := a.Write(make([]byte, 2<<20))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 1<<20, held)

		require.NoError(t, a.SetWriteDeadline(time.Time{}))
		written := background(func() error {
			_, err := io.WriteString(a, "more")
			return err
		})
		wantWaiting(t, written)
		n.Heal()
		wantText(t, b, string(make([]byte, held))+"more")
		assert.NoError(t, <-written)
	})
}

func TestIsolatedHostsReachEachOtherAndNobodyElse(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		n.Isolate("a")
		n.Isolate("a", "b")
		assert.NoError(t, n.dial("a", "b"))
		assert.NoError(t, n.dial("new", "c"))
		assert.ErrorIs(t, n.dial("a", "c"), context.DeadlineExceeded)
		assert.ErrorIs(t, n.dial("new", "b"), context.DeadlineExceeded)

		n.Isolate("c")
		assert.ErrorIs(t, n.dial("c", "a"), context.DeadlineExceeded)
	})
}

func TestBlockStopsOneDirection(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		n.Block("a", "b")
		send(t, a, "held")
		send(t, b, "through")
		wantSilence(t, b)
		wantText(t, a, "through")
		assert.ErrorIs(t, n.dial("b", "a"), context.DeadlineExceeded)
	})
}

func TestDialWaitsForHealingUnlessNobodyListens(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		n.Isolate("a")
		toB := background(func() error { return n.dial("a", "b") })
		toC := background(func() error { return n.dial("a", "c") })
		wantWaiting(t, toB)

		require.NoError(t, n.listeners["c"].Close())
		assert.ErrorIs(t, <-toC, syscall.ECONNREFUSED)
		n.Heal()
		assert.NoError(t, <-toB)
	})
}

func TestDialWaitsWhileTheBacklogIsFull(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		for range 1024 {
			require.NoError(t, n.dial("a", "b"))
		}
		dialled := background(func() error { return n.dial("a", "b") })
		wantWaiting(t, dialled)
		_, err := n.listeners["b"].Accept()
		require.NoError(t, err)
		assert.NoError(t, <-dialled)
	})
}

func TestClosingAListenerResetsUnacceptedConnections(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, err := n.Host("a").Dial(t.Context(), "b")
		require.NoError(t, err)
		require.NoError(t, n.listeners["b"].Close())
		assert.ErrorIs(t, readError(a), syscall.ECONNRESET)
	})
}

func TestDelayIsOneWayAndKeepsOrder(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		began := time.Now()
		n.SetDelay("a", "b", time.Second)
		send(t, b, "back")
		wantText(t, a, "back")
		assert.Zero(t, time.Since(began))

		send(t, a, "slow ")
		send(t, a, "slow ")
		n.SetDelay("a", "b", 0)
		send(t, a, "fast")
		wantText(t, b, "slow slow fast")
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestDialTakesARoundTrip(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		n.SetDelay("a", "b", time.Second)
		n.SetDelay("b", "a", 2*time.Second)
		began := time.Now()
		require.NoError(t, n.dial("a", "b"))
		assert.Equal(t, 3*time.Second, time.Since(began))
	})
}

func TestPartitionHoldsBytesInFlightAndTheDelayAppliesAfterHealing(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		n.SetDelay("a", "b", time.Second)
		send(t, a, "arrived")
		time.Sleep(time.Second)
		send(t, a, "caught")
		n.Isolate("b")
		wantText(t, b, "arrived")
		wantSilence(t, b)

		n.Heal()
		healed := time.Now()
		wantText(t, b, "caught")
		assert.Equal(t, time.Second, time.Since(healed))
	})
}

func TestBlockedWriterLearnsOfADelayedClose(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		n.SetDelay("b", "a", time.Second)
		began := time.Now()
		time.AfterFunc(time.Second, func() { b.Close() })
		assert.ErrorIs(t, flood(a), syscall.EPIPE)
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
}

func TestCutResetsOnlyTheConnectionsBetweenTwoHosts(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, b := n.connect("a", "b")
		b2, a2 := n.connect("b", "a")
		a3, c := n.connect("a", "c")
		send(t, a, "lost")
		read := background(func() error { return readError(a) })
		synctest.Wait()

		n.Cut("a", "b")
		assert.ErrorIs(t, <-read, syscall.ECONNRESET)
		for _, end := range []net.Conn{a, b, a2, b2} {
			assert.ErrorIs(t, readError(end), syscall.ECONNRESET)
			assert.ErrorIs(t, flood(end), syscall.ECONNRESET)
			assert.NoError(t, end.Close())
		}
		send(t, a3, "spared")
		wantText(t, c, "spared")
		n.connect("a", "b")
	})
}

func TestUnplugKillsAHostUntilItIsMadeAgain(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		old := n.Host("a")
		a, b := n.connect("a", "b")
		send(t, a, "lost")
		n.Unplug("a")

		assert.ErrorIs(t, readError(a), syscall.ECONNRESET)
		assert.ErrorIs(t, readError(b), syscall.ECONNRESET)
		assert.ErrorIs(t, n.dial("b", "a"), syscall.ECONNREFUSED)
		_, err := n.listeners["a"].Accept()
		assert.ErrorIs(t, err, net.ErrClosed)

		connect(t, n.Host("b"), listen(t, n.Host("a"), "a"))
		_, err = old.Listen("elsewhere")
		assert.ErrorContains(t, err, "unplugged")
		_, err = old.Dial(t.Context(), "b")
		assert.ErrorContains(t, err, "unplugged")
	})
}

func TestUnplugIsSilentBehindAPartition(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		_, b := n.connect("a", "b")
		n.Isolate("a")
		dialled := background(func() error { return n.dial("a", "b") })
		wantWaiting(t, dialled)

		n.Unplug("a")
		assert.ErrorContains(t, <-dialled, "unplugged")
		wantSilence(t, b)
		n.Heal()
		assert.ErrorIs(t, readError(b), syscall.ECONNRESET)
	})
}

func TestSeveralBlockedWritersLetFakeTimeAdvance(t *testing.T) {
	withTestNetwork(t, func(t *testing.T, n testNetwork) {
		a, _ := n.connect("a", "b")
		first := background(func() error { return flood(a) })
		second := background(func() error { return flood(a) })
		wantWaiting(t, first)
		require.NoError(t, a.SetDeadline(time.Now().Add(time.Second)))
		assert.ErrorIs(t, <-first, os.ErrDeadlineExceeded)
		assert.ErrorIs(t, <-second, os.ErrDeadlineExceeded)
	})
}
