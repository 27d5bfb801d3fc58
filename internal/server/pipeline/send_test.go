package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func (a *attachment) createMany(t *testing.T, n int) (calls []*backend.Call) {
	for i := range n {
		calls = append(calls, a.submit(t.Context(), create(fmt.Sprint("/", i), 0)))
	}
	return calls
}

func wantAllCreated(t *testing.T, calls []*backend.Call) {
	t.Helper()
	for i, c := range calls {
		require.True(t, c.Done())
		require.Equal(t, []any{nil, fmt.Sprint("/", i)}, []any{c.Err, c.Path})
	}
}

func TestWritesHeldBehindOthersAreProposedWhenThoseComplete(t *testing.T) {
	e := newEnsemble(t)
	calls := e.open().createMany(t, 500)
	require.Less(t, len(e.proposed), len(calls), "some are held")
	require.Greater(t, len(e.proposed), len(calls)*15/16, "and only a few")
	e.commit()
	wantAllCreated(t, calls)
}

func TestHeldWritesAreSentWithTheRestOnANewLink(t *testing.T) {
	e := newEnsemble(t)
	calls := e.open().createMany(t, 500)
	e.proposed = nil
	e.nodes[0].SetLink(link{e, true})
	e.commit()
	wantAllCreated(t, calls)
}

// A recorder notes replies and events in the order in which a connection would get them.
type recorder struct{ lines *[]string }

type noted struct {
	recorder
	line string
}

func (n noted) Completed()                 { *n.lines = append(*n.lines, n.line) }
func (d recorder) Notify(e *backend.Event) { *d.lines = append(*d.lines, "event "+e.Path) }

func TestRepliesEventsAndReadsKeepTheirOrderWithinOneBatch(t *testing.T) {
	e, d := newEnsemble(t), recorder{new([]string)}
	a := e.open()
	a.submit(t.Context(), backend.Request{Opcode: zkops.OpAddWatch, Mode: watch.Persistent, Op: tree.Op{Path: "/c"}, Watcher: d})
	submit := func(line string, req backend.Request) *backend.Call {
		c := &backend.Call{Request: req, Receiver: noted{d, line}}
		a.Submit(t.Context(), c)
		return c
	}
	submit("a", create("/a", 0))
	submit("b", create("/b", 0))
	submit("c", create("/c", 0))
	read := submit("read", get("/d"))
	submit("d", create("/d", 0))

	e.commitAsOneBatch()
	require.Equal(t, []string{"a", "b", "event /c", "c", "read", "d"}, *d.lines)
	require.ErrorIs(t, read.Err, tree.ErrNoNode)
}

// A remote client can send a write after the one that closes its session, and both can be in one batch.
func TestWriteBehindACloseInOneBatchFails(t *testing.T) {
	e := newEnsemble(t)
	a := e.open()
	before := a.submit(t.Context(), create("/before", 0))
	closing := a.submit(t.Context(), backend.Request{Opcode: zkops.OpCloseSession})
	after := a.submit(t.Context(), create("/after", 0))
	e.commitAsOneBatch()

	require.NoError(t, before.Err)
	require.NoError(t, closing.Err)
	require.ErrorIs(t, after.Err, backend.ErrClosed)
}

func TestResentWritesInOneBatchCompleteEachCallOnce(t *testing.T) {
	e := newEnsemble(t)
	calls := e.open().createMany(t, 5)
	e.proposed = e.proposed[:3]
	e.nodes[0].SetLink(link{e, true})
	e.commitAsOneBatch()
	wantAllCreated(t, calls)
}
