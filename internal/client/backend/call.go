package backend

import (
	"context"
	"sync/atomic"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A Request asks for one thing.
type Request struct {
	Opcode zkops.Opcode
	// Linearizable puts a barrier before a read.
	Linearizable bool
	// Mode is the kinds of watch that a request adds, checks or removes.
	Mode watch.Mode
	// WantCurrent makes OpAddWatch begin with a Current event.
	WantCurrent bool
	// Op is a single write. A read uses only its Path, and OpAuth has the scheme
	// in Path and the credential in Data.
	Op      tree.Op
	Ops     []tree.Op
	Watcher Watcher
	*Extras
}

// Extras is what only a few requests of the client port need.
type Extras struct {
	// Identities is what an OpAuth adds, in place of a credential.
	Identities []acl.Identity
	// Reads is the steps of an OpMultiRead, and Answers gets a response for each.
	Reads   []Read
	Answers []Response
	// Watches is what an OpSetWatches restores, for a client that has seen Since.
	Watches []Watch
	Since   int64
}

// A Read is one step of an OpMultiRead.
type Read struct {
	Opcode zkops.Opcode
	Path   string
}

// A Watch is one watch on one path.
type Watch struct {
	Path string
	Mode watch.Mode
}

// A Response holds whichever results the request has.
type Response struct {
	// Children also holds the paths of OpGetEphemerals.
	Children []string
	// ACL also holds the identities of OpWhoAmI.
	ACL     acl.List
	Results []tree.Result
	// Node's Stat also holds the count of OpGetAllChildrenNumber, as NumChildren.
	tree.Node
	// Zxid is the last that the server had applied.
	Zxid int64
	Err  error
}

// A Call is a request on its way to a response.
type Call struct {
	Request
	Response
	// Receiver, if set, is told of the completion, and then nobody can Wait.
	Receiver Receiver

	// state is nil, then the signal of those who wait if there are any, and then completed.
	state atomic.Pointer[signal]
	// own is the signal of a call that is used again, which is sent on and never closed.
	own *signal
}

type signal struct{ ch chan struct{} }

var completed = new(signal)

// NewReusableCall returns a call for one waiter at a time, which allocates nothing to wait.
func NewReusableCall() *Call { return &Call{own: &signal{make(chan struct{}, 1)}} }

// Reset empties a call whose Wait has returned true.
func (c *Call) Reset() {
	own := c.own
	*c = Call{}
	c.own = own
}

// A Receiver takes a call back. Completed must not block or call the Conn.
type Receiver interface{ Completed() }

// WaitsForResume reports whether a call lives through a suspension. Reads fail.
func (c *Call) WaitsForResume() bool {
	return c.Err == nil && (c.Opcode.IsWrite() || c.Opcode == zkops.OpSync)
}

// Complete publishes the response. The backend must not touch c afterwards.
func (c *Call) Complete() {
	if c.Receiver != nil {
		c.Receiver.Completed()
		return
	}
	switch s := c.state.Swap(completed); {
	case s == nil || s == completed:
	case cap(s.ch) > 0:
		s.ch <- struct{}{}
	default:
		close(s.ch)
	}
}

// Fail completes the call with an error.
func (c *Call) Fail(err error) {
	c.Err = err
	c.Complete()
}

// Done reports whether the call is complete.
func (c *Call) Done() bool { return c.state.Load() == completed }

// Wait reports whether the call completed before ctx ended.
func (c *Call) Wait(ctx context.Context) bool { return c.Done() || c.wait(ctx) }

func (c *Call) wait(ctx context.Context) bool {
	s := c.own
	if s == nil {
		s = &signal{make(chan struct{})}
	}
	if !c.state.CompareAndSwap(nil, s) {
		if s = c.state.Load(); s == completed {
			return true
		}
	}
	if ended := ctx.Done(); ended != nil {
		select {
		case <-s.ch:
			return true
		case <-ended:
			if !c.Done() {
				return false
			}
		}
	}
	<-s.ch
	return true
}
