package backend

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inBothModes(t *testing.T, test func(*testing.T, *Call)) {
	for mode, newCall := range map[string]func() *Call{
		"single-use": func() *Call { return new(Call) },
		"reusable":   NewReusableCall,
	} {
		t.Run(mode, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newCall()) })
		})
	}
}

// startWait calls Wait in the background, and returns once that call has blocked or returned.
func startWait(ctx context.Context, c *Call) <-chan bool {
	result := make(chan bool, 1)
	go func() { result <- c.Wait(ctx) }()
	synctest.Wait()
	return result
}

func cancelledContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestWaitBlocksUntilTheCallCompletes(t *testing.T) {
	for _, cancellable := range []bool{false, true} {
		inBothModes(t, func(t *testing.T, c *Call) {
			ctx := context.Background()
			if cancellable {
				ctx = t.Context()
			}
			result := startWait(ctx, c)
			require.Empty(t, result)
			require.False(t, c.Done())

			c.Fail(ErrClosed)
			require.True(t, <-result)
			require.True(t, c.Done())
			require.Equal(t, ErrClosed, c.Err)
		})
	}
}

func TestWaitPrefersACompletedCallToAnEndedContext(t *testing.T) {
	inBothModes(t, func(t *testing.T, c *Call) {
		c.Complete()
		require.True(t, c.Wait(cancelledContext()))
	})
}

func TestCompleteDoesNotBlockAfterTheWaiterHasGivenUp(t *testing.T) {
	inBothModes(t, func(t *testing.T, c *Call) {
		require.False(t, c.Wait(cancelledContext()))
		c.Complete()
		require.True(t, c.Done())
	})
}

func TestASingleUseCallWakesEveryWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := new(Call)
		require.False(t, c.Wait(cancelledContext()))
		results := []<-chan bool{startWait(t.Context(), c), startWait(t.Context(), c), startWait(t.Context(), c)}

		c.Complete()
		for _, result := range results {
			require.True(t, <-result)
		}
		require.True(t, c.Wait(t.Context()))
	})
}

func TestAReusableCallBlocksAgainAfterReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewReusableCall()
		for range 3 {
			c.Fail(ErrClosed) // before anybody waits
			require.True(t, c.Wait(t.Context()))
			c.Reset()
			require.NoError(t, c.Err)

			result := startWait(t.Context(), c)
			require.Empty(t, result)
			c.Complete()
			require.True(t, <-result)
			c.Reset()
		}
	})
}

func TestAWaitCancelledDuringCompleteStillConsumesTheSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewReusableCall()
		ctx, cancel := context.WithCancel(t.Context())
		result := startWait(ctx, c)

		// Run the two steps of Complete by hand, and end the context between them.
		w := c.state.Swap(completed)
		cancel()
		synctest.Wait()
		require.Empty(t, result)
		w.signal()

		require.True(t, <-result)
		require.Empty(t, w.ch, "a signal is left over for the next use")
	})
}

// startCompleter returns a channel of calls that another goroutine completes, each with the next zxid from 1.
func startCompleter(t *testing.T) chan<- *Call {
	calls := make(chan *Call, 1)
	var completer sync.WaitGroup
	completer.Go(func() {
		var zxid int64
		for c := range calls {
			zxid++
			c.Zxid = zxid
			c.Complete()
		}
	})
	t.Cleanup(func() {
		close(calls)
		completer.Wait()
	})
	return calls
}

func TestEachUseOfAReusableCallGetsItsOwnResponseUnderRaces(t *testing.T) {
	calls := startCompleter(t)
	contexts := []context.Context{context.Background(), t.Context(), cancelledContext()}
	c := NewReusableCall()
	for i := range int64(3000) {
		calls <- c
		if !c.Wait(contexts[i%3]) {
			c = NewReusableCall()
			continue
		}
		require.Equal(t, i+1, c.Zxid)
		c.Reset()
	}
}

func TestWaitAllocatesOnlyToBlockOnASingleUseCall(t *testing.T) {
	calls := startCompleter(t)
	ctx := t.Context()
	reusable := NewReusableCall()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		calls <- reusable
		reusable.Wait(ctx)
		reusable.Reset()
	}))

	singleUse := new(Call)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		*singleUse = Call{}
		singleUse.Complete()
		singleUse.Wait(ctx)
	}))
}

type receiverFunc func()

func (f receiverFunc) Completed() { f() }

func TestAReceiverIsCalledWithTheResponseInPlace(t *testing.T) {
	var got []error
	c := new(Call)
	c.Receiver = receiverFunc(func() { got = append(got, c.Err) })
	c.Fail(ErrClosed)
	require.Equal(t, []error{ErrClosed}, got)
}
