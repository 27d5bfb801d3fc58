package recipe_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/recipe"
)

// A trial is one run of a story, in which one of the victim's requests meets a mishap.
type trial struct {
	*testing.T
	ctx           context.Context
	victim, other *client.Client
	path          string
	// suffer runs the call that is at risk. Only a cancellation may make that fail.
	suffer func(call func(context.Context) error) error
}

// atEveryStage tells a story once for each mishap to each request that it makes.
func atEveryStage(t *testing.T, story func(trial)) {
	for _, m := range []mishap{
		{name: "lost request", losesRequest: true},
		{name: "lost reply", losesReply: true},
		{name: "cancelled", cancels: true},
		{name: "cancelled with a lost request", cancels: true, losesRequest: true},
		{name: "cancelled with a lost reply", cancels: true, losesReply: true},
	} {
		t.Run(m.name, func(t *testing.T) {
			runTapped(t, func(t *testing.T, ctx context.Context, connect func() *tap) {
				other := connect().Client
				for nth, struck := 1, true; struck; nth++ {
					t.Log("at request", nth)
					victim := connect()
					story(trial{t, ctx, victim.Client, other, fmt.Sprint("/trial", nth), func(call func(context.Context) error) error {
						risky, cancel := context.WithCancel(ctx)
						defer cancel()
						victim.arm(nth, m, cancel)
						err := call(risky)
						if struck = victim.disarm(); err != nil {
							require.True(t, m.cancels, "it failed with %v", err)
							require.ErrorIs(t, err, context.Canceled)
						}
						return err
					}})
					require.True(t, struck || nth > 1, "the story made no request")
				}
			})
		})
	}
}

// requireNoOrphan waits for dir to be empty, once all that the victim has sent is applied.
func (tr trial) requireNoOrphan(dir string, others int) {
	tr.Helper()
	tr.settle()
	awaitChildren(tr, tr.ctx, tr.other, dir, others)
	require.False(tr, tr.victim.State().Final())
}

// settle makes a linearizable read that rides out a broken connection.
func (tr trial) settle() {
	tr.Helper()
	require.NoError(tr, recipe.NewBarrier(tr.victim, "/never-raised").Wait(tr.ctx))
}

func TestALockLeavesNoOrphanWhateverGoesWrong(t *testing.T) {
	for name, lock := range map[string]struct {
		acquire acquirer
		lines   []string
	}{"lock": {recipe.Lock, []string{""}}, "semaphore": {semaphore(2), []string{"/locks", "/leases"}}} {
		t.Run(name, func(t *testing.T) {
			atEveryStage(t, func(tr trial) {
				err := tr.suffer(func(ctx context.Context) error {
					hold, err := lock.acquire(ctx, tr.victim, tr.path)
					if err != nil {
						return err
					}
					return hold.Release()
				})
				require.NotErrorIs(tr, err, client.ErrOutcomeUnknown, "a lock that fails is known not to be held")
				for _, line := range lock.lines {
					tr.requireNoOrphan(tr.path+line, 0)
				}
			})
		})
	}
}

func TestARefusedTryLockLeavesOnlyTheHolderWhateverGoesWrong(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		hold := got(recipe.Lock(tr.ctx, tr.other, tr.path)).must(tr)
		_ = tr.suffer(func(ctx context.Context) error {
			_, err := recipe.TryLock(ctx, tr.victim, tr.path)
			require.Error(tr, err)
			if errors.Is(err, recipe.ErrLocked) {
				return nil
			}
			return err
		})
		tr.requireNoOrphan(tr.path, 1)
		require.NoError(tr, hold.Context().Err())
	})
}

func TestAPartyLeavesNoOrphanWhateverGoesWrong(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		_ = tr.suffer(func(ctx context.Context) error {
			party, err := recipe.Enter(ctx, tr.victim, tr.path, 1)
			if err != nil {
				return err
			}
			return party.Leave(ctx)
		})
		tr.requireNoOrphan(tr.path, 0)
	})
}

func TestAJoinThatFailedDoesNotUndoTheNext(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		_ = tr.suffer(func(ctx context.Context) error {
			member, err := recipe.Join(ctx, tr.victim, tr.path, "a", []byte("first"))
			if err != nil {
				return err
			}
			return errors.Join(member.Set(ctx, []byte("changed")), member.Leave())
		})
		member := got(recipe.Join(tr.ctx, tr.victim, tr.path, "a", []byte("second"))).must(tr)
		tr.requireNoOrphan(tr.path, 1)
		require.Equal(tr, "second", dataOf(tr.T, tr.ctx, tr.other, tr.path+"/a"))
		require.NoError(tr, member.Leave())
		tr.requireNoOrphan(tr.path, 0)
	})
}

func TestAddCountsOnceWhateverGoesWrong(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		err := tr.suffer(func(ctx context.Context) error {
			return got(recipe.NewCounter(tr.victim, tr.path).Add(ctx, 1)).err
		})
		tr.requireNoOrphan(tr.path, 0)
		requireAppliedOnce(tr.T, tr.path, err, int(got(recipe.NewCounter(tr.other, tr.path).Get(tr.ctx)).must(tr)))
	})
}

func TestPutAddsOneItemWhateverGoesWrong(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		err := tr.suffer(func(ctx context.Context) error { return recipe.NewQueue(tr.victim, tr.path).Put(ctx, nil) })
		require.NoError(tr, recipe.NewQueue(tr.other, tr.path).Put(tr.ctx, nil))
		tr.requireNoOrphan(tr.path, len([]string{"items", "claims"}))
		items, _, listErr := tr.other.Children(tr.ctx, tr.path+"/items")
		require.NoError(tr, listErr)
		requireAppliedOnce(tr.T, tr.path, err, len(items)-1)
	})
}

func TestAnItemIsDoneOnceOrKeptWhateverGoesWrong(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		require.NoError(tr, recipe.NewQueue(tr.other, tr.path).Put(tr.ctx, []byte("job")))
		record := create(tr, tr.ctx, tr.other, tr.path+"-record", "")
		err := tr.suffer(func(ctx context.Context) error {
			item, err := recipe.NewQueue(tr.victim, tr.path).Take(ctx)
			if err != nil {
				require.NotErrorIs(tr, err, client.ErrOutcomeUnknown)
				return err
			}
			return item.Done(ctx, client.CreateOp(record+"/done-", nil, client.Sequential))
		})
		tr.requireNoOrphan(tr.path+"/claims", 0)
		done, _, listErr := tr.other.Children(tr.ctx, record)
		require.NoError(tr, listErr)
		requireAppliedOnce(tr.T, tr.path, err, len(done))
		awaitChildren(tr, tr.ctx, tr.other, tr.path+"/items", 1-len(done))
	})
}

func TestATakeThatFailedDoesNotUndoTheNext(t *testing.T) {
	atEveryStage(t, func(tr trial) {
		queue := recipe.NewQueue(tr.victim, tr.path)
		require.NoError(tr, recipe.NewQueue(tr.other, tr.path).Put(tr.ctx, []byte("job")))
		_ = tr.suffer(func(ctx context.Context) error {
			item, err := queue.Take(ctx)
			if err != nil {
				return err
			}
			return item.Release()
		})
		item := got(queue.Take(tr.ctx)).must(tr)
		tr.settle()
		require.NoError(tr, item.Done(tr.ctx))
	})
}
