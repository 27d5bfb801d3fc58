package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// An Op is one step of a [Client.Multi]. It shares the slices that it was made from.
type Op struct {
	op                  tree.Op
	parents, defaultACL bool
	err                 error
}

// SetOp is [Client.Set] as a step.
func SetOp(path string, data []byte, version int32) Op {
	return Op{op: tree.Op{Kind: tree.SetData, Path: path, Data: data, Version: version}, err: tree.ValidatePath(path)}
}

// DeleteOp is [Client.Delete] as a step.
func DeleteOp(path string, version int32) Op {
	return Op{op: tree.Op{Kind: tree.Delete, Path: path, Version: version}, err: tree.ValidatePath(path)}
}

// CheckOp is a step that fails unless the node exists and has the version.
func CheckOp(path string, version int32) Op {
	return Op{op: tree.Op{Kind: tree.Check, Path: path, Version: version}, err: tree.ValidatePath(path)}
}

func setACLOp(path string, list acl.List, aversion int32) Op {
	return Op{op: tree.Op{Kind: tree.SetACL, Path: path, ACL: list, Version: aversion}, err: tree.ValidatePath(path)}
}

// request fills in req, and returns what is wrong with it.
func (o *Op) request(req *backend.Request) error {
	req.Opcode, req.Op = zkops.OpcodeOf(&o.op), o.op
	return o.err
}

func write[T any](ctx context.Context, c *Client, o *Op, result func(*backend.Call) (T, error)) (T, error) {
	call := c.newCall()
	return do(ctx, c, call, o.request(&call.Request), result)
}

func writeAsync[T any](ctx context.Context, c *Client, o *Op, result func(*backend.Call) (T, error)) *Pending[T] {
	p := &Pending[T]{result: result}
	return p.start(ctx, c, o.request(&p.call.Request))
}

func statResult(c *backend.Call) (tree.Stat, error) { return c.Stat, c.Err }

// Set replaces a node's data, if the node has the version or that is
// [tree.AnyVersion].
func (c *Client) Set(ctx context.Context, path string, data []byte, version int32) (tree.Stat, error) {
	return write(ctx, c, new(SetOp(path, data, version)), statResult)
}

// SetAsync is [Client.Set] without the wait.
func (c *Client) SetAsync(ctx context.Context, path string, data []byte, version int32) *Pending[tree.Stat] {
	return writeAsync(ctx, c, new(SetOp(path, data, version)), statResult)
}

// Delete removes a node that has no children, if it has the version or that is
// [tree.AnyVersion].
func (c *Client) Delete(ctx context.Context, path string, version int32) error {
	_, err := write(ctx, c, new(DeleteOp(path, version)), noResult)
	return err
}

// DeleteAsync is [Client.Delete] without the wait.
func (c *Client) DeleteAsync(ctx context.Context, path string, version int32) *Pending[struct{}] {
	return writeAsync(ctx, c, new(DeleteOp(path, version)), noResult)
}

// SetACL replaces a node's ACL, if its Stat has the aversion or that is
// [tree.AnyVersion].
func (c *Client) SetACL(ctx context.Context, path string, list acl.List, aversion int32) (tree.Stat, error) {
	return write(ctx, c, new(setACLOp(path, list, aversion)), statResult)
}

// SetACLAsync is [Client.SetACL] without the wait.
func (c *Client) SetACLAsync(ctx context.Context, path string, list acl.List, aversion int32) *Pending[tree.Stat] {
	return writeAsync(ctx, c, new(setACLOp(path, list, aversion)), statResult)
}

// Multi applies all of the steps, in one transaction, or none. Each sees the effects
// of those before it. If one fails, the error wraps a [*tree.MultiError] that says
// which.
func (c *Client) Multi(ctx context.Context, ops ...Op) ([]tree.Result, error) {
	return c.MultiAsync(ctx, ops...).Wait(ctx)
}

// MultiAsync is [Client.Multi] without the wait.
func (c *Client) MultiAsync(ctx context.Context, ops ...Op) *Pending[[]tree.Result] {
	p := &Pending[[]tree.Result]{result: func(c *backend.Call) ([]tree.Result, error) { return slices.Clone(c.Results), c.Err }}
	req := &p.call.Request
	req.Opcode, req.Ops = zkops.OpMulti, make([]tree.Op, len(ops))
	var refusal error
	for i, o := range slices.Backward(ops) { // so that the first bad one is reported
		switch req.Ops[i] = c.complete(o).op; {
		case o.err != nil:
			refusal = &tree.MultiError{Index: i, Err: o.err}
		case o.parents:
			refusal = &tree.MultiError{Index: i, Err: fmt.Errorf("%w: Parents cannot be part of a multi", ErrBadArguments)}
		case o.op.Path == "":
			refusal = &tree.MultiError{Index: i, Err: fmt.Errorf("%w: the step is a zero Op", ErrBadArguments)}
		}
	}
	return p.start(ctx, c, refusal)
}

// Update sets a node to what change makes of its data. If another write comes
// between, it reads again and calls change again. An error from change ends it and
// is returned as it is.
func (c *Client) Update(ctx context.Context, path string, change func(old []byte) ([]byte, error)) (tree.Stat, error) {
	for {
		old, stat, err := c.Get(ctx, path)
		if err != nil {
			return tree.Stat{}, err
		}
		data, err := change(old)
		if err != nil {
			return tree.Stat{}, err
		}
		if stat, err = c.Set(ctx, path, data, stat.Version); !errors.Is(err, ErrBadVersion) {
			return stat, err
		}
	}
}
