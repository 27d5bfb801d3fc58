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

// A ReadOption is a [ReadFlag] or a [*OneShot].
type ReadOption interface{ isReadOption() }

// A ReadFlag is an option without an argument.
type ReadFlag uint8

// The flags of a read.
const (
	// Linearizable makes a read see every write that completed before it began,
	// through any session. It costs a round trip to a quorum.
	Linearizable ReadFlag = iota + 1
	// DefaultWatch sets a one-shot watch whose event goes to the function given to
	// [WithWatcher].
	DefaultWatch
)

func (ReadFlag) isReadOption() {}

// A Node is a znode's data and Stat.
type Node struct {
	Path string
	Data []byte // nil if null was stored
	Stat tree.Stat
}

// A Presence is the result of [Client.ExistsAsync].
type Presence struct {
	Stat   tree.Stat
	Exists bool
}

// A Listing is the result of [Client.ChildrenAsync].
type Listing struct {
	Names []string
	Stat  tree.Stat
}

// Access is the result of [Client.ACLAsync].
type Access struct {
	ACL  acl.List
	Stat tree.Stat
}

func (c *Client) readRequest(req *backend.Request, op zkops.Opcode, path string, opts []ReadOption) error {
	req.Opcode, req.Op.Path = op, path
	for _, opt := range opts {
		var watcher backend.Watcher
		switch once, _ := opt.(*OneShot); {
		case opt == Linearizable:
			req.Linearizable = true
			continue
		case opt == DefaultWatch && c.watcher == nil:
			return fmt.Errorf("%w: DefaultWatch needs a client made with WithWatcher", ErrBadArguments)
		case opt == DefaultWatch:
			watcher = c.watcher
		case once != nil:
			watcher = once.on(c.conn)
		default:
			return errUnknownOption
		}
		if req.Watcher != nil || op == zkops.OpGetACL {
			return fmt.Errorf("%w: a read sets one watch at most, and a read of an ACL none", ErrBadArguments)
		}
		req.Watcher = watcher
	}
	return tree.ValidatePath(path)
}

func read[T any](ctx context.Context, c *Client, op zkops.Opcode, path string, opts []ReadOption, result func(*backend.Call) (T, error)) (T, error) {
	call := c.newCall()
	return do(ctx, c, call, c.readRequest(&call.Request, op, path, opts), result)
}

func readAsync[T any](ctx context.Context, c *Client, op zkops.Opcode, path string, opts []ReadOption, result func(*backend.Call) (T, error)) *Pending[T] {
	p := &Pending[T]{result: result}
	return p.start(ctx, c, c.readRequest(&p.call.Request, op, path, opts))
}

// Get returns a node's data, which is nil if null was stored. A watch fires when
// the data is set or the node is deleted.
func (c *Client) Get(ctx context.Context, path string, opts ...ReadOption) (data []byte, stat tree.Stat, err error) {
	call := c.newCall()
	if err = c.succeed(ctx, call, c.readRequest(&call.Request, zkops.OpGetData, path, opts)); err == nil {
		data, stat = call.Data.Bytes(), call.Stat
		c.recycle(call)
	}
	return data, stat, err
}

// GetAsync is [Client.Get] without the wait.
func (c *Client) GetAsync(ctx context.Context, path string, opts ...ReadOption) *Pending[Node] {
	return readAsync(ctx, c, zkops.OpGetData, path, opts, nodeResult)
}

func nodeResult(c *backend.Call) (Node, error) { return Node{c.Op.Path, c.Data.Bytes(), c.Stat}, c.Err }

// Exists reports whether there is a node; a missing one is no error. A watch fires
// when the node is created, set or deleted.
func (c *Client) Exists(ctx context.Context, path string, opts ...ReadOption) (stat tree.Stat, exists bool, err error) {
	p, err := read(ctx, c, zkops.OpExists, path, opts, presenceResult)
	return p.Stat, p.Exists, err
}

// ExistsAsync is [Client.Exists] without the wait.
func (c *Client) ExistsAsync(ctx context.Context, path string, opts ...ReadOption) *Pending[Presence] {
	return readAsync(ctx, c, zkops.OpExists, path, opts, presenceResult)
}

func presenceResult(c *backend.Call) (Presence, error) {
	if errors.Is(c.Err, ErrNoNode) {
		return Presence{}, nil
	}
	return Presence{c.Stat, true}, c.Err
}

// Children returns the names of a node's children, in no promised order. A watch
// fires when a child is created or deleted, or the node is deleted.
func (c *Client) Children(ctx context.Context, path string, opts ...ReadOption) ([]string, tree.Stat, error) {
	l, err := read(ctx, c, zkops.OpGetChildren2, path, opts, func(c *backend.Call) (Listing, error) {
		return Listing{c.Children, c.Stat}, c.Err
	})
	return l.Names, l.Stat, err
}

// ChildrenAsync is [Client.Children] without the wait.
func (c *Client) ChildrenAsync(ctx context.Context, path string, opts ...ReadOption) *Pending[Listing] {
	return readAsync(ctx, c, zkops.OpGetChildren2, path, opts, func(c *backend.Call) (Listing, error) {
		return Listing{slices.Clone(c.Children), c.Stat}, c.Err // each Wait gets its own
	})
}

// ACL returns a node's ACL. Without the admin permission, digests are masked.
func (c *Client) ACL(ctx context.Context, path string, opts ...ReadOption) (acl.List, tree.Stat, error) {
	a, err := read(ctx, c, zkops.OpGetACL, path, opts, accessResult)
	return a.ACL, a.Stat, err
}

// ACLAsync is [Client.ACL] without the wait.
func (c *Client) ACLAsync(ctx context.Context, path string, opts ...ReadOption) *Pending[Access] {
	return readAsync(ctx, c, zkops.OpGetACL, path, opts, accessResult)
}

func accessResult(c *backend.Call) (Access, error) { return Access{slices.Clone(c.ACL), c.Stat}, c.Err }

// Sync returns once the client's node has applied every write that completed before
// the call, so that plain reads after it see them. If the session is suspended, it
// waits for it to resume.
func (c *Client) Sync(ctx context.Context) error {
	_, err := read(ctx, c, zkops.OpSync, "/", nil, noResult)
	return err
}

// SyncAsync is [Client.Sync] without the wait.
func (c *Client) SyncAsync(ctx context.Context) *Pending[struct{}] {
	return readAsync(ctx, c, zkops.OpSync, "/", nil, noResult)
}
