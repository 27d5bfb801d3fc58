package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// fill submits writes until the budgets admit not even a read.
func (a *attachment) fill(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for size := backend.MaxDataSize; size > 0; size /= 2 {
		for req := create("/a", size); !a.submit(ended, req).Done(); {
		}
	}
	for !a.submit(ended, get("/")).Done() {
	}
}

// waiting submits a request that must wait for the budgets.
func (a *attachment) waiting(t *testing.T, ctx context.Context, req backend.Request) <-chan *backend.Call {
	admitted := make(chan *backend.Call, 1)
	go func() { admitted <- a.submit(ctx, req) }()
	synctest.Wait()
	require.Empty(t, admitted)
	return admitted
}

func TestFullSessionWaitsWithoutDelayingOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ctx := newEnsemble(t), t.Context()
		full, other := e.open(), e.open()
		full.fill(t)
		require.False(t, other.submit(ctx, create("/other", 0)).Done())

		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		require.Equal(t, context.DeadlineExceeded, full.submit(brief, create("/never", 0)).Err)

		admitted := full.waiting(t, ctx, create("/patient", 0))
		log := e.proposed
		e.proposed = nil
		require.NoError(t, e.nodes[0].Store().Apply([]txnlog.Record{{Zxid: e.zxid + 1, Data: log[0]}}))
		require.False(t, (<-admitted).Done())
		require.Len(t, e.proposed, 1)
	})
}

func TestFullNodeMakesEverySessionWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble(t)
		full, last := []*attachment{e.open(), e.open(), e.open(), e.open()}, e.open()
		for _, a := range full {
			a.fill(t)
		}
		admitted := last.waiting(t, t.Context(), create("/b", backend.MaxDataSize))

		full[0].Detach()
		require.False(t, (<-admitted).Done())
	})
}

func TestCallThatWaitsForAdmissionFailsAsSoonAsItsSessionWouldRefuseIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ctx := newEnsemble(t), t.Context()
		a := e.open()
		a.fill(t)
		read, write := a.waiting(t, ctx, get("/")), a.waiting(t, ctx, create("/b", 0))

		e.pass(timeout * 2 / 3)
		require.Equal(t, backend.ErrSuspended, (<-read).Err)
		require.Equal(t, backend.ErrSuspended, a.submit(ctx, get("/")).Err)
		synctest.Wait()
		require.Empty(t, write)

		a.BeginClose()
		require.Equal(t, backend.ErrClosed, (<-write).Err)
		require.Equal(t, backend.ErrClosed, a.submit(ctx, create("/c", 0)).Err)
	})
}

func TestFullNodeStillTakesOneShortCallOfAnIdleSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble(t)
		full, healthy := []*attachment{e.open(), e.open(), e.open(), e.open()}, e.open()
		for _, a := range full {
			a.fill(t)
		}
		first := healthy.submit(t.Context(), create("/b", 4000))
		second := healthy.waiting(t, t.Context(), create("/c", 4000))

		full[0].Detach()
		call := <-second
		e.commit()
		require.Equal(t, []string{"/b", "/c"}, []string{first.Path, call.Path})
	})
}

func TestListingsThatWaitBehindAWriteAreChargedForTheirAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ctx := newEnsemble(t), t.Context()
		a := e.open()
		const children = 1 << 12
		for i := range children {
			a.submit(ctx, create(fmt.Sprint("/", i), 0))
		}
		e.commit()
		a.submit(ctx, create("/last", 0))

		ended, cancel := context.WithCancel(ctx)
		cancel()
		queued := 0
		for !a.submit(ended, backend.Request{Opcode: zkops.OpGetChildren, Op: tree.Op{Path: "/"}}).Done() {
			queued++
		}
		require.InDelta(t, 1<<19, queued*children, 1<<14, "names that the queued reads will list")
	})
}

func TestMultiPastTheLimitIsRefusedWhateverItsBytes(t *testing.T) {
	req := backend.Request{Opcode: zkops.OpMulti, Ops: make([]tree.Op, backend.MaxMultiOps+1)}
	require.ErrorContains(t, req.CheckShape(nil), "MaxMultiOps")
	req.Ops = req.Ops[1:]
	require.NoError(t, req.CheckShape(nil))
}

func TestAuthExpansionIsLimitedEvenIfTheIdentitiesAreShort(t *testing.T) {
	caller := slices.Repeat(acl.Caller{{Scheme: acl.SASL, ID: "u"}}, backend.MaxIdentities)
	op := tree.Op{Kind: tree.SetACL, Path: "/", ACL: acl.CreatorAll()}
	req := backend.Request{Opcode: zkops.OpMulti, Ops: slices.Repeat([]tree.Op{op}, 4097)}
	require.ErrorIs(t, req.CheckShape(caller), backend.ErrTooLarge)
	req.Ops = req.Ops[1:]
	require.NoError(t, req.CheckShape(caller))
}

func TestEphemeralAmongTheQuotasIsRefused(t *testing.T) {
	check := func(path string, mode tree.Mode) error {
		req := backend.Request{Opcode: zkops.OpCreate2, Op: tree.Op{Kind: tree.Create, Path: path, Mode: mode}}
		return req.CheckShape(nil)
	}
	require.ErrorIs(t, check("/zookeeper/quota/a", tree.Ephemeral), tree.ErrBadArguments)
	require.ErrorIs(t, check("/zookeeper/quota/", tree.EphemeralSequential), tree.ErrBadArguments)
	require.NoError(t, check("/zookeeper/quota/a", tree.Persistent))
	require.NoError(t, check("/zookeeper/quotas", tree.Ephemeral))
}

// A revoker revokes its session's lease when its call completes, as a full connection does.
type revoker struct{ *attachment }

func (l revoker) Completed() { l.RevokeLease() }

func TestQueuedReadsDoNotRunOnceTheirConnectionHasGivenUp(t *testing.T) {
	e := newEnsemble(t)
	a := e.open()
	a.submit(t.Context(), create("/a", 0))
	a.Submit(t.Context(), &backend.Call{Request: get("/a"), Receiver: revoker{a}})
	later := a.submit(t.Context(), get("/a"))
	e.commit()
	require.Equal(t, backend.ErrSuspended, later.Err)
}
