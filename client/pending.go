package client

import (
	"context"
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// A Pending is a call that has taken its place in the session's order. The
// functions that return one wait only if the session or its node has too much in
// flight, and their context bounds only that wait.
type Pending[T any] struct {
	call   backend.Call
	result func(*backend.Call) (T, error)
}

// Wait returns the call's result. If ctx ends first, the call goes on and Wait may
// be called again; for a write the error then wraps [ErrOutcomeUnknown].
func (p *Pending[T]) Wait(ctx context.Context) (T, error) { return finish(ctx, &p.call, p.result) }

// start submits the request in p, unless refusal says what is wrong with it.
func (p *Pending[T]) start(ctx context.Context, c *Client, refusal error) *Pending[T] {
	c.submit(ctx, &p.call, refusal)
	return p
}

// newCall returns an empty call for do. Requests are made in place, since they are large.
func (c *Client) newCall() *backend.Call { return c.calls.Get().(*backend.Call) }

// do is start and Wait, with a call that it can use again.
func do[T any](ctx context.Context, c *Client, call *backend.Call, refusal error, result func(*backend.Call) (T, error)) (value T, err error) {
	c.submit(ctx, call, refusal)
	if value, err = finish(ctx, call, result); err == nil {
		c.recycle(call)
	}
	return value, err
}

func (c *Client) recycle(call *backend.Call) {
	call.Reset()
	c.calls.Put(call)
}

// succeed is do for a call whose results its caller takes, and then recycles it.
func (c *Client) succeed(ctx context.Context, call *backend.Call, refusal error) error {
	c.submit(ctx, call, refusal)
	_, err := finish(ctx, call, noResult)
	return err
}

// ask is do for a request that has been made already.
func ask[T any](ctx context.Context, c *Client, req *backend.Request, result func(*backend.Call) (T, error)) (T, error) {
	call := c.newCall()
	call.Request = *req
	return do(ctx, c, call, nil, result)
}

func (c *Client) submit(ctx context.Context, call *backend.Call, refusal error) {
	if over := c.over.Load(); refusal == nil && over != nil {
		refusal = *over
	}
	if refusal == nil {
		refusal = ctx.Err()
	}
	if refusal != nil {
		call.Fail(refusal)
		return
	}
	c.conn.Submit(ctx, call)
}

func finish[T any](ctx context.Context, call *backend.Call, result func(*backend.Call) (T, error)) (value T, err error) {
	switch {
	case call.Wait(ctx):
		value, err = result(call)
	case call.Opcode.IsWrite(), call.Opcode == zkops.OpReconfig:
		err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, ctx.Err())
	default:
		err = ctx.Err()
	}
	if err != nil {
		var zero T
		return zero, failure(&call.Request, err)
	}
	return value, nil
}

func noResult(c *backend.Call) (struct{}, error) { return struct{}{}, c.Err }
