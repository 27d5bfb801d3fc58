package lease

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/internal/client/backend"
)

const duration = 10 * time.Second

// A machine has a clock that a test can move without firing any timer, as a suspension does. To a lease that also looks
// like a process whose timers' goroutines are starved.
type machine struct {
	began time.Time
	slept atomic.Int64
}

func (m *machine) now() time.Duration { return time.Since(m.began) + time.Duration(m.slept.Load()) }

func (m *machine) suspend(d time.Duration) { m.slept.Add(int64(d)) }

func withLease(t *testing.T, test func(t *testing.T, m *machine, l *Lease)) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{began: time.Now()}
		test(t, m, New(m.now, duration))
	})
}

type key struct{}

// children derives a context from parent in each of the usual ways.
func children(t *testing.T, parent context.Context) []context.Context {
	cancellable, cancel := context.WithCancel(parent)
	t.Cleanup(cancel)
	timed, cancel := context.WithTimeout(context.WithValue(parent, key{}, 1), time.Hour)
	t.Cleanup(cancel)
	_, grouped := errgroup.WithContext(cancellable)
	return []context.Context{cancellable, timed, grouped}
}

func requireCause(t *testing.T, want error, contexts []context.Context) {
	t.Helper()
	for _, ctx := range contexts {
		require.Equal(t, want, context.Cause(ctx), "%v", ctx)
	}
}

func TestCheckingAContextReadsTheClockAndCancelsItsChildren(t *testing.T) {
	checks := map[string]func(context.Context) bool{
		"Err": func(ctx context.Context) bool { return ctx.Err() != nil },
		"Done": func(ctx context.Context) bool {
			select {
			case <-ctx.Done():
				return true
			default:
				return false
			}
		},
	}
	for name, ended := range checks {
		t.Run(name, func(t *testing.T) {
			withLease(t, func(t *testing.T, m *machine, l *Lease) {
				derived := children(t, l.Context())
				m.suspend(duration - 1)
				require.False(t, ended(l.Context()))
				m.suspend(1)
				require.True(t, ended(l.Context()))
				require.Equal(t, context.Canceled, l.Context().Err())
				requireCause(t, backend.ErrSuspended, derived)
			})
		})
	}
}

func TestChildOfALeaseThatHasRunOutUnnoticedIsBornCancelled(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		m.suspend(duration)
		requireCause(t, backend.ErrSuspended, children(t, l.Context()))
	})
}

func TestTimersCancelChildrenAtTheRenewedDeadline(t *testing.T) {
	for _, deadline := range []time.Duration{time.Millisecond, duration, 3 * duration} {
		withLease(t, func(t *testing.T, m *machine, l *Lease) {
			derived := children(t, l.Context())
			require.True(t, l.Renew(deadline))
			<-derived[0].Done()
			require.Equal(t, deadline, m.now())
			synctest.Wait()
			requireCause(t, backend.ErrSuspended, derived)
		})
	}
}

func TestAnyOneTimerIsEnough(t *testing.T) {
	for survivor := range timerCount {
		withLease(t, func(t *testing.T, m *machine, l *Lease) {
			done := l.Context().Done()
			time.Sleep(duration - time.Millisecond)
			for i, timer := range l.timers.all.Load() {
				if i != survivor {
					timer.Stop()
				}
			}
			<-done
			require.Less(t, m.now(), duration+time.Second)
		})
	}
}

func TestTimersMakeUpForASuspensionOfTheMachine(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		done := l.Context().Done()
		m.suspend(duration / 2)
		<-done
		require.Equal(t, duration, m.now())
	})
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		done := l.Context().Done()
		m.suspend(time.Hour)
		<-done
		require.Equal(t, time.Hour+recheckInterval, m.now())
	})
}

func TestContextThatIsStuckDelaysNoOther(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		unstuck := make(chan struct{})
		defer close(unstuck)
		for range timerCount / 2 {
			ctx, _ := l.Derive(context.Background())
			ctx.(*leaseContext).cancel = func(error) { <-unstuck }
		}
		var others []context.Context
		for range 100 {
			ctx, _ := l.Derive(context.Background())
			others = append(others, children(t, ctx)...)
		}
		time.Sleep(duration + time.Second)
		requireCause(t, backend.ErrSuspended, others)
	})
}

func TestLeaseThatHasRunOutCannotBeRenewed(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		m.suspend(duration)
		require.False(t, l.Renew(2*duration))
		require.Error(t, l.Context().Err())
	})
}

func TestEndCancelsEverythingBeforeItReturnsAndKeepsTheFirstCause(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		before, _ := l.Derive(t.Context())
		derived := children(t, before)
		l.End(backend.ErrClosed)
		requireCause(t, backend.ErrClosed, derived)

		m.suspend(duration)
		l.End(backend.ErrSessionExpired)
		after, _ := l.Derive(t.Context())
		requireCause(t, backend.ErrClosed, []context.Context{l.Context(), before, after})
		for _, timer := range l.timers.all.Load() {
			require.False(t, timer.Stop(), "a timer is still set")
		}
	})
}

func TestDerivedContextFollowsItsParentAndIsForgottenOnceCancelled(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		cause := errors.New("the parent has ended")
		parent, cancelParent := context.WithCancelCause(context.WithValue(t.Context(), key{}, 7))
		ctx, cancel := l.Derive(parent)
		require.Equal(t, 7, ctx.Value(key{}))
		cancelParent(cause)
		require.Equal(t, cause, context.Cause(ctx))

		cancel(nil)
		_, remembered := l.contexts.Load(ctx)
		require.False(t, remembered)
		require.NoError(t, l.Context().Err())
	})
}

func TestContextUnderTwoLeasesReadsTheClockForBoth(t *testing.T) {
	withLease(t, func(t *testing.T, m *machine, l *Lease) {
		ctx, _ := New(m.now, 2*duration).Derive(l.Context())
		m.suspend(duration)
		require.Error(t, ctx.Err())
	})
}
