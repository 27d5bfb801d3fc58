package remote

import (
	"context"
	"slices"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
	"github.com/zooid/zooid/tree"
)

// Submit implements [backend.Conn].
func (c *Conn) Submit(ctx context.Context, call *backend.Call) {
	if err := call.CheckSize(); err != nil {
		call.Fail(err)
		return
	}
	e := c.newEntry(call)
	e.cost = int64(len(e.frame)) + callOverhead
	if !c.budget.TryAcquire(e.cost) {
		if err := c.awaitRoom(ctx, e); err != nil {
			call.Fail(err)
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := c.refusalOf(call); {
	case err != nil:
		c.complete(e, err)
	case call.Opcode == proto.OpAddWatch:
		c.budget.Release(e.cost)
		c.subscribe(call)
	default:
		if call.Linearizable {
			c.request(syncRequest(), nil)
		}
		if c.enqueue(e); call.Watcher != nil {
			c.renewStreams(call.Op.Path)
		}
	}
}

func syncRequest() backend.Request {
	return backend.Request{Opcode: proto.OpSync, Op: tree.Op{Path: "/"}}
}

// awaitRoom keeps a read from waiting behind writes that only a resume can send. The
// end of the session makes room by itself.
func (c *Conn) awaitRoom(ctx context.Context, e *entry) error {
	c.mu.Lock()
	err := c.refusalOf(e.call)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return c.budget.Acquire(ctx, e.cost)
}

func (c *Conn) refusalOf(call *backend.Call) error {
	if c.refusal == nil && c.state == backend.Suspended && !call.WaitsForResume() {
		return backend.ErrSuspended
	}
	return c.refusal
}

func (c *Conn) newEntry(call *backend.Call) *entry {
	req := c.cfg.Chroot.outward(call.Request)
	return &entry{call: call, frame: wire.EncodeRequest(&req)}
}

func (c *Conn) enqueue(e *entry) {
	c.outgoing = append(c.outgoing, e)
	c.sendable.Signal()
}

// An ownCall is a request that the backend makes for itself.
type ownCall struct {
	backend.Call
	done func(*backend.Call)
}

func (o *ownCall) Completed() {
	if o.done != nil {
		o.done(&o.Call)
	}
}

func (c *Conn) newOwnEntry(req backend.Request, done func(*backend.Call)) *entry {
	o := &ownCall{done: done}
	o.Request, o.Receiver = req, o
	e := c.newEntry(&o.Call)
	e.own = true
	return e
}

// request queues a request of the backend's own. done, if not nil, runs under the lock.
func (c *Conn) request(req backend.Request, done func(*backend.Call)) {
	c.enqueue(c.newOwnEntry(req, done))
}

// complete answers an entry, with err unless it has an error already.
func (c *Conn) complete(e *entry, err error) {
	c.budget.Release(e.cost)
	if e.call.Err == nil {
		e.call.Err = err
	}
	e.call.Complete()
}

func (c *Conn) failOutgoing(err error, fails func(*entry) bool) {
	var failed []*entry
	c.outgoing = slices.DeleteFunc(c.outgoing, func(e *entry) bool {
		if fails(e) {
			failed = append(failed, e)
		}
		return fails(e)
	})
	for _, e := range failed {
		c.complete(e, err)
	}
}
