package backend

import (
	"context"
	"fmt"
	"sync"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// The limits on a request, in bytes. They hold at admission only, so whatever is
// in a log can be replayed.
const (
	MaxDataSize    = 1 << 20
	MaxRequestSize = 4 << 20
)

// A Request asks for one thing.
type Request struct {
	Opcode proto.Opcode
	// Linearizable puts a barrier before a read.
	Linearizable bool
	// Mode is the kind of watch that OpAddWatch sets.
	Mode watch.Mode
	// Op is a single write. A read uses only its Path, and OpAuth has the scheme
	// in Path and the credential in Data.
	Op      tree.Op
	Ops     []tree.Op
	Watcher Watcher
}

// CheckSize returns an error that wraps [ErrTooLarge], or nil.
func (r *Request) CheckSize() error {
	total, largest := proto.SizeOf(&r.Op), len(r.Op.Data)
	for i := range r.Ops {
		total, largest = total+proto.SizeOf(&r.Ops[i]), max(largest, len(r.Ops[i].Data))
	}
	switch {
	case largest > MaxDataSize:
		return fmt.Errorf("%w: the value has %d bytes, and the limit is %d (1 MiB)", ErrTooLarge, largest, MaxDataSize)
	case total > MaxRequestSize:
		return fmt.Errorf("%w: the request has %d bytes, and the limit is %d (4 MiB)", ErrTooLarge, total, MaxRequestSize)
	}
	return nil
}

// A Response holds whichever results the request has.
type Response struct {
	Err error
	tree.Node
	Children []string
	ACL      acl.List
	Results  []tree.Result
}

// A Call is a request on its way to a response.
type Call struct {
	Request
	Response

	mu   sync.Mutex
	done bool
	wait chan struct{} // made by the first that has to wait
}

// Complete publishes the response. The backend must not touch c afterwards.
func (c *Call) Complete() {
	c.mu.Lock()
	wait := c.wait
	c.done = true
	c.mu.Unlock()
	if wait != nil {
		close(wait)
	}
}

// Fail completes the call with an error.
func (c *Call) Fail(err error) {
	c.Err = err
	c.Complete()
}

// Done reports whether the call is complete.
func (c *Call) Done() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.done
}

// Wait reports whether the call completed before ctx ended.
func (c *Call) Wait(ctx context.Context) bool {
	c.mu.Lock()
	if c.done {
		c.mu.Unlock()
		return true
	}
	if c.wait == nil {
		c.wait = make(chan struct{})
	}
	wait := c.wait
	c.mu.Unlock()
	if ctx.Done() == nil {
		<-wait
		return true
	}
	select {
	case <-wait:
		return true
	case <-ctx.Done():
		return c.Done()
	}
}
