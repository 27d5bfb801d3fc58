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

// world is a network on fake time, where hosts a, b and c listen on their names.
type world struct {
	*transport.Network
	t         *testing.T
	listeners map[string]net.Listener
}

func inWorld(t *testing.T, test func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) {
		w := world{transport.NewNetwork(), t, map[string]net.Listener{}}
		for _, name := range []string{"a", "b", "c"} {
			w.listeners[name] = listen(t, w.Host(name), name)
		}
		test(t, w)
	})
}

func (w world) connect(from, to string) (near, far net.Conn) {
	return connect(w.t, w.Host(from), w.listeners[to])
}

// dial gives up after an hour.
func (w world) dial(from, to string) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Hour)
	defer cancel()
	_, err := w.Host(from).Dial(ctx, to)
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
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		send(t, a, "before")
		w.Isolate("a")
		send(t, a, "one ")
		send(t, a, "two")
		require.NoError(t, a.Close())

		wantText(t, b, "before")
		wantSilence(t, b)
		send(t, b, "nobody has told b")

		time.AfterFunc(time.Second, w.Heal)
		wantText(t, b, "one two")
		assert.ErrorIs(t, readError(b), io.EOF)
	})
}

func TestWriterBlocksOnceAPartitionHoldsAMebibyte(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		w.Block("a", "b")
		require.NoError(t, a.SetWriteDeadline(time.Now().Add(time.Second)))
		n, err := a.Write(make([]byte, 2<<20))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 1<<20, n)

		require.NoError(t, a.SetWriteDeadline(time.Time{}))
		written := background(func() error {
			_, err := io.WriteString(a, "more")
			return err
		})
		wantWaiting(t, written)
		w.Heal()
		wantText(t, b, string(make([]byte, n))+"more")
		assert.NoError(t, <-written)
	})
}

func TestIsolatedHostsReachEachOtherAndNobodyElse(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		w.Isolate("a")
		w.Isolate("a", "b")
		assert.NoError(t, w.dial("a", "b"))
		assert.NoError(t, w.dial("new", "c"))
		assert.ErrorIs(t, w.dial("a", "c"), context.DeadlineExceeded)
		assert.ErrorIs(t, w.dial("new", "b"), context.DeadlineExceeded)

		w.Isolate("c")
		assert.ErrorIs(t, w.dial("c", "a"), context.DeadlineExceeded)
	})
}

func TestBlockStopsOneWay(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		w.Block("a", "b")
		send(t, a, "held")
		send(t, b, "through")
		wantSilence(t, b)
		wantText(t, a, "through")
		assert.ErrorIs(t, w.dial("b", "a"), context.DeadlineExceeded)
	})
}

func TestDialWaitsForHealingUnlessNobodyListens(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		w.Isolate("a")
		toB := background(func() error { return w.dial("a", "b") })
		toC := background(func() error { return w.dial("a", "c") })
		wantWaiting(t, toB)

		require.NoError(t, w.listeners["c"].Close())
		assert.ErrorIs(t, <-toC, syscall.ECONNREFUSED)
		w.Heal()
		assert.NoError(t, <-toB)
	})
}

func TestDialWaitsWhileTheBacklogIsFull(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		for range 1024 {
			require.NoError(t, w.dial("a", "b"))
		}
		dialled := background(func() error { return w.dial("a", "b") })
		wantWaiting(t, dialled)
		_, err := w.listeners["b"].Accept()
		require.NoError(t, err)
		assert.NoError(t, <-dialled)
	})
}

func TestClosingAListenerResetsWhatItNeverAccepted(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, err := w.Host("a").Dial(t.Context(), "b")
		require.NoError(t, err)
		require.NoError(t, w.listeners["b"].Close())
		assert.ErrorIs(t, readError(a), syscall.ECONNRESET)
	})
}

func TestDelayIsOneWayAndKeepsOrder(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		began := time.Now()
		w.SetDelay("a", "b", time.Second)
		send(t, b, "back")
		wantText(t, a, "back")
		assert.Zero(t, time.Since(began))

		send(t, a, "slow ")
		send(t, a, "slow ")
		w.SetDelay("a", "b", 0)
		send(t, a, "fast")
		wantText(t, b, "slow slow fast")
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestDialTakesARoundTrip(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		w.SetDelay("a", "b", time.Second)
		w.SetDelay("b", "a", 2*time.Second)
		began := time.Now()
		require.NoError(t, w.dial("a", "b"))
		assert.Equal(t, 3*time.Second, time.Since(began))
	})
}

func TestPartitionCatchesBytesInFlightAndTheDelayOutlivesIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		w.SetDelay("a", "b", time.Second)
		send(t, a, "landed")
		time.Sleep(time.Second)
		send(t, a, "caught")
		w.Isolate("b")
		wantText(t, b, "landed")
		wantSilence(t, b)

		w.Heal()
		healed := time.Now()
		wantText(t, b, "caught")
		assert.Equal(t, time.Second, time.Since(healed))
	})
}

func TestBlockedWriterLearnsOfADelayedClose(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		w.SetDelay("b", "a", time.Second)
		began := time.Now()
		time.AfterFunc(time.Second, func() { b.Close() })
		assert.ErrorIs(t, flood(a), syscall.EPIPE)
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
}

func TestCutResetsOnlyTheConnectionsBetweenTwoHosts(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, b := w.connect("a", "b")
		b2, a2 := w.connect("b", "a")
		a3, c := w.connect("a", "c")
		send(t, a, "lost")
		read := background(func() error { return readError(a) })
		synctest.Wait()

		w.Cut("a", "b")
		assert.ErrorIs(t, <-read, syscall.ECONNRESET)
		for _, end := range []net.Conn{a, b, a2, b2} {
			assert.ErrorIs(t, readError(end), syscall.ECONNRESET)
			assert.ErrorIs(t, flood(end), syscall.ECONNRESET)
			assert.NoError(t, end.Close())
		}
		send(t, a3, "spared")
		wantText(t, c, "spared")
		w.connect("a", "b")
	})
}

func TestUnplugKillsAHostUntilItIsMadeAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		old := w.Host("a")
		a, b := w.connect("a", "b")
		send(t, a, "lost")
		w.Unplug("a")

		assert.ErrorIs(t, readError(a), syscall.ECONNRESET)
		assert.ErrorIs(t, readError(b), syscall.ECONNRESET)
		assert.ErrorIs(t, w.dial("b", "a"), syscall.ECONNREFUSED)
		_, err := w.listeners["a"].Accept()
		assert.ErrorIs(t, err, net.ErrClosed)

		connect(t, w.Host("b"), listen(t, w.Host("a"), "a"))
		_, err = old.Listen("elsewhere")
		assert.ErrorContains(t, err, "unplugged")
		_, err = old.Dial(t.Context(), "b")
		assert.ErrorContains(t, err, "unplugged")
	})
}

func TestUnplugIsSilentBehindAPartition(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		_, b := w.connect("a", "b")
		w.Isolate("a")
		dialled := background(func() error { return w.dial("a", "b") })
		wantWaiting(t, dialled)

		w.Unplug("a")
		assert.ErrorContains(t, <-dialled, "unplugged")
		wantSilence(t, b)
		w.Heal()
		assert.ErrorIs(t, readError(b), syscall.ECONNRESET)
	})
}

func TestSeveralBlockedWritersLetFakeTimeAdvance(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		a, _ := w.connect("a", "b")
		first, second := background(func() error { return flood(a) }), background(func() error { return flood(a) })
		wantWaiting(t, first)
		require.NoError(t, a.SetDeadline(time.Now().Add(time.Second)))
		assert.ErrorIs(t, <-first, os.ErrDeadlineExceeded)
		assert.ErrorIs(t, <-second, os.ErrDeadlineExceeded)
	})
}
