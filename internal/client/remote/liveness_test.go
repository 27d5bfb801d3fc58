package remote_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/watch"
)

// stayBusy makes and answers a read every 100 ms, until limit has passed or the session is no longer live. It returns
// the time that has passed.
func stayBusy(m *mock, c *client.Client, p *peer, limit time.Duration) time.Duration {
	began := time.Now()
	for time.Since(began) < limit && c.State().Live() {
		read := c.GetAsync(m.ctx, "/")
		p.serve(zkops.OpGetData)
		require.NoError(m, errOf(m, read))
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
	}
	return time.Since(began)
}

// fillBudget makes writes until the next would have to wait for space in the budget.
func fillBudget(m *mock, c *client.Client) (writes []*client.Pending[string]) {
	for range 16 {
		writes = append(writes, c.CreateAsync(m.ctx, "/a", make([]byte, client.MaxDataSize-1024)))
	}
	return writes
}

func TestPingsGoOutHoweverBusyTheConnectionIs(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		stayBusy(m, c, p, 2*timeout)
		require.EqualValues(m, 12, p.pings.Load())
		require.Equal(m, client.Connected, c.State())
	})
}

func TestOnlyAnAnsweredPingKeepsTheSessionFromSuspension(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		p.ignorePings.Store(true)
		require.InDelta(m, timeout*2/3-checkInterval/2, stayBusy(m, c, p, timeout), float64(checkInterval/2))
		require.ErrorIs(m, context.Cause(c.Context()), client.ErrSuspended)
		require.ErrorIs(m, errOf(m, c.GetAsync(m.ctx, "/")), client.ErrSuspended)
		write := c.DeleteAsync(m.ctx, "/a", 0)
		p.expectNothing()

		p.send(wire.EndFrame(wire.ReplyHeader{Xid: wire.XidPing}.Append(nil), 0))
		p.serve(zkops.OpDelete)
		require.NoError(m, errOf(m, write))
		require.Equal(m, client.Reconnected, c.State())

		// That answer was to the first ping, and renews the lease only from the time when that ping was sent.
		require.LessOrEqual(m, m.timeUntil(c, client.Suspended), timeout/6)
	})
}

func TestSilentServerIsDroppedInTimeToKeepTheSession(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		p.ignorePings.Store(true)
		read := c.GetAsync(m.ctx, "/")

		m.accept().serve(zkops.OpGetData)
		require.NoError(m, errOf(m, read))
		require.Equal(m, client.Connected, c.State())
	})
}

func TestSilenceSuspendsAndThenExpiresEvenWithTheSocketFull(t *testing.T) {
	onMock(t, func(m *mock) {
		c, _ := m.connect()
		m.network.Isolate("client")
		writes := fillBudget(m, c)

		suspended := m.timeUntil(c, client.Suspended)
		require.InDelta(m, timeout*2/3-checkInterval/2, suspended, float64(checkInterval/2))
		require.InDelta(m, timeout*4/3+checkInterval, suspended+m.timeUntil(c, client.Expired), float64(checkInterval))
		require.ErrorIs(m, errOf(m, writes[0]), client.ErrOutcomeUnknown)
		unsent := errOf(m, writes[len(writes)-1])
		require.ErrorIs(m, unsent, client.ErrSessionExpired)
		require.NotErrorIs(m, unsent, client.ErrOutcomeUnknown)
		require.NotErrorIs(m, unsent, context.DeadlineExceeded)
		require.ErrorContains(m, unsent, `no server has answered for 16s; server "server:2181"`)
	})
}

func TestSessionIsSuspendedAtOnceWhenNoServerAnswers(t *testing.T) {
	onMock(t, func(m *mock) {
		c, _ := m.connect()
		time.Sleep(timeout)
		m.network.Unplug("server")
		require.Zero(m, m.timeUntil(c, client.Suspended))

		m.listen()
		m.accept()
		m.timeUntil(c, client.Reconnected)
	})
}

func TestShorterTimeoutFromTheNextServerTakesEffectAtOnce(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		p.Close()
		m.acceptHandshake().grant(timeout / 100)
		time.Sleep(timeout)
		require.Equal(m, timeout/100, c.SessionTimeout())
		require.Equal(m, client.Connected, c.State())
	})
}

func TestCallsThatWaitForTheBudgetAreRefusedLikeAnyOther(t *testing.T) {
	onMock(t, func(m *mock) {
		c, _ := m.connect()
		m.network.Isolate("client")
		fillBudget(m, c)
		shortCtx, cancel := context.WithCancel(m.ctx)
		large := make([]byte, client.MaxDataSize)
		var writes []func() error
		for _, ctx := range slices.Concat(slices.Repeat([]context.Context{m.ctx}, 4), []context.Context{shortCtx}) {
			writes = append(writes, inBackground(func() error { return errOf(m, c.CreateAsync(ctx, "/a", large)) }))
		}
		read := inBackground(func() error { return errOf(m, c.GetAsync(m.ctx, "/")) })

		cancel()
		require.Equal(m, &client.Error{Op: "create", Path: "/a", Err: context.Canceled}, writes[4]())
		require.ErrorIs(m, read(), client.ErrSuspended)
		require.Equal(m, client.Suspended, c.State())
		began := time.Now()
		closed := inBackground(c.Close)
		require.Equal(m, &client.Error{Op: "create", Path: "/a", Err: client.ErrClosed}, writes[3]())
		require.Zero(m, time.Since(began))
		require.Error(m, closed())
	})
}

func TestCloseOnASilentServerIsBoundedAndEndsEverything(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		var once client.OneShot
		c.GetAsync(m.ctx, "/", &once)
		p.serve(zkops.OpGetData)
		write := c.DeleteAsync(m.ctx, "/a", 0)
		read := c.GetAsync(m.ctx, "/")
		began := time.Now()

		other := inBackground(c.Close)
		require.ErrorContains(m, c.Close(), "no server confirmed")
		require.Error(m, other())
		require.Equal(m, 2*time.Second, time.Since(began))
		require.ErrorIs(m, errOf(m, write), client.ErrOutcomeUnknown)
		require.ErrorIs(m, errOf(m, read), client.ErrClosed)
		_, err := once.Wait(m.ctx)
		require.ErrorIs(m, err, client.ErrClosed)
		p.expectClose()
	})
}

func TestCloseWhoseReplyIsLostFindsOutFromTheNextServer(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		closed := inBackground(c.Close)
		p.expect(zkops.OpCloseSession)
		p.Close()
		m.acceptHandshake().grant(0)
		require.NoError(m, closed())
		require.Equal(m, client.Closed, c.State())
	})
}

func TestWatchRestartsWhenTheSessionResumesOnTheSameConnection(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		events := make(chan client.EventType, 10)
		go func() {
			for e, err := range c.Watch(m.ctx, "/a") {
				if err == nil {
					events <- e.Type
				}
			}
		}()
		p.serve(zkops.OpAddWatch)
		p.serve(zkops.OpGetData)
		require.Equal(m, client.Current, <-events)

		p.ignorePings.Store(true)
		stayBusy(m, c, p, timeout)
		require.Equal(m, client.Stale, <-events)
		p.send(wire.EndFrame(wire.ReplyHeader{Xid: wire.XidPing}.Append(nil), 0))
		require.Equal(m, watch.Any, p.serve(zkops.OpRemoveWatches).Mode)
		p.serve(zkops.OpAddWatch)
		p.serve(zkops.OpGetData)
		require.Equal(m, client.Current, <-events)
	})
}

func TestTimeForWhichTheMachineWasSuspendedCountsAgainstTheLease(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		first := c.Context()
		p.ignorePings.Store(true)
		m.slept.Add(int64(timeout * 2 / 3))
		time.Sleep(time.Millisecond)
		require.ErrorIs(m, context.Cause(first), client.ErrSuspended)
		require.Equal(m, client.Suspended, c.State())

		time.Sleep(checkInterval)
		require.ErrorIs(m, errOf(m, c.GetAsync(m.ctx, "/")), client.ErrSuspended)
		p.send(wire.EndFrame(wire.ReplyHeader{Xid: wire.XidPing}.Append(nil), 0))
		m.timeUntil(c, client.Reconnected)
		require.NoError(m, c.Context().Err())
	})
}

func TestAnswerToAPingFromBeforeTheMachineWasSuspendedRenewsNothing(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		p.ignorePings.Store(true)
		time.Sleep(timeout/6 + checkInterval/2)
		require.EqualValues(m, 1, p.pings.Load())

		m.slept.Add(int64(timeout))
		p.send(wire.EndFrame(wire.ReplyHeader{Xid: wire.XidPing}.Append(nil), 0))
		synctest.Wait()
		require.ErrorIs(m, errOf(m, c.GetAsync(m.ctx, "/")), client.ErrSuspended)
		require.Error(m, c.Context().Err())
	})
}

func TestRenewalDuringCloseFailsNoQueuedRead(t *testing.T) {
	onMock(t, func(m *mock) {
		c, p := m.connect()
		p.Close()
		p = m.acceptHandshake()
		read := c.GetAsync(m.ctx, "/")
		closed := inBackground(c.Close)

		p.grant(timeout).serve(zkops.OpGetData)
		p.serve(zkops.OpCloseSession)
		require.NoError(m, errOf(m, read))
		require.NoError(m, closed())
	})
}
