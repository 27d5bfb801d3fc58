package remote

import (
	"cmp"
	"context"
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// An entry is a request in one of the queues.
type entry struct {
	call  *backend.Call
	frame []byte
	cost  int64
	xid   int32
	sends uint8
	// own means that the backend made the request for one connection, and no caller waits.
	own bool
	// watches means that the request is counted in Conn.awaited.
	watches bool
}

// Submit implements [backend.Conn].
func (c *Conn) Submit(ctx context.Context, call *backend.Call) {
	if err := cmp.Or(call.CheckSize(), c.cfg.Chroot.check(&call.Request)); err != nil {
		call.Fail(err)
		return
	}
	e := c.newEntry(call)
	e.cost = int64(len(e.frame)) + callOverhead
	if err := c.awaitRoom(ctx, e); err != nil {
		call.Fail(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := c.gateFor(call).refusal(); {
	case err != nil:
		c.complete(e, err)
	case call.Opcode == zkops.OpAddWatch:
		c.subscribe(call, e.cost)
	default:
		c.enqueue(e)
	}
}

func (c *Conn) newEntry(call *backend.Call) *entry {
	req := c.cfg.Chroot.outward(call.Request)
	return &entry{call: call, frame: wire.EncodeRequest(&req)}
}

func (c *Conn) enqueue(e *entry) {
	if e.watches = e.call.Watcher != nil; e.watches {
		c.awaited[e.call.Op.Path]++
	}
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
func (c *Conn) request(req backend.Request, done func(*backend.Call)) *entry {
	e := c.newOwnEntry(req, done)
	c.enqueue(e)
	return e
}

// complete answers an entry, with err unless it has an error already.
func (c *Conn) complete(e *entry, err error) {
	if c.budget.Release(e.cost); e.watches {
		c.stopAwaiting(e.call.Op.Path)
	}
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
