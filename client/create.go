package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/tree"
)

// A CreateOption is a [CreateFlag], [WithACL] or [WithTTL].
type CreateOption interface{ isCreateOption() }

// A CreateFlag is an option without an argument.
type CreateFlag uint8

// The flags of a create.
const (
	// Ephemeral makes a node that goes when the session ends, and has no children.
	Ephemeral CreateFlag = 1 << iota
	// Sequential appends ten digits that count the children ever created under the
	// parent.
	Sequential
	// Container makes a node that goes soon after its last child does.
	Container
	// Parents first creates the ancestors that are missing: persistent, with null
	// data and the same ACL. They stay even if the node itself cannot be created.
	Parents
)

type (
	aclOption acl.List
	ttlOption time.Duration
)

func (CreateFlag) isCreateOption() {}
func (aclOption) isCreateOption()  {}
func (ttlOption) isCreateOption()  {}

// WithACL sets the node's ACL. The default is the client's: see [WithDefaultACL].
func WithACL(list acl.List) CreateOption { return aclOption(list) }

// WithTTL makes a node that goes once it has no children and has not been set for d.
func WithTTL(d time.Duration) CreateOption { return ttlOption(d) }

const timed = Parents << 1

// CreateOp is [Client.Create] as a step of a multi, where it cannot take [Parents].
func CreateOp(path string, data []byte, opts ...CreateOption) Op {
	o := Op{op: tree.Op{Kind: tree.Create, Path: path, Data: data}, defaultACL: true}
	var flags CreateFlag
	for _, opt := range opts {
		switch opt := opt.(type) {
		case CreateFlag:
			flags |= opt
		case aclOption:
			o.op.ACL, o.defaultACL = acl.List(opt), false
		case ttlOption:
			flags, o.op.TTL = flags|timed, time.Duration(opt).Milliseconds()
		default:
			o.err = errUnknownOption
			return o
		}
	}
	o.parents = flags&Parents != 0
	if o.op.Mode, o.err = modeOf(flags&^Parents, o.op.TTL); o.err != nil {
		return o
	}
	// The digits make a name of what would otherwise end in a slash or a dot.
	if o.err = tree.ValidatePath(path); o.err != nil && flags&Sequential != 0 && tree.ValidatePath(path+"0") == nil {
		o.err = nil
	}
	return o
}

func (c *Client) complete(o Op) Op {
	if o.defaultACL {
		o.op.ACL = c.acl
	}
	return o
}

func modeOf(flags CreateFlag, ttl int64) (tree.Mode, error) {
	if flags&timed != 0 && (ttl < 1 || ttl > tree.MaxTTL) {
		return 0, fmt.Errorf("%w: a TTL must be from 1 ms to 34 years", ErrBadArguments)
	}
	switch flags {
	case 0:
		return tree.Persistent, nil
	case Sequential:
		return tree.PersistentSequential, nil
	case Ephemeral:
		return tree.Ephemeral, nil
	case Ephemeral | Sequential:
		return tree.EphemeralSequential, nil
	case Container:
		return tree.Container, nil
	case timed:
		return tree.TTL, nil
	case timed | Sequential:
		return tree.TTLSequential, nil
	}
	return 0, fmt.Errorf("%w: a node is at most one of Ephemeral, Container and WithTTL, and a Container is not Sequential", ErrBadArguments)
}

// Create makes a node and returns its path, which differs from the given one if
// the node is [Sequential]. Nil data is stored as null, apart from empty.
func (c *Client) Create(ctx context.Context, path string, data []byte, opts ...CreateOption) (string, error) {
	o := c.complete(CreateOp(path, data, opts...))
	// The ancestors are usually there, so they are left for a second attempt.
	created, err := write(ctx, c, &o, pathResult)
	if o.parents && errors.Is(err, ErrNoNode) {
		return c.createWithParents(ctx, o).Wait(ctx)
	}
	return created, err
}

// CreateAsync is [Client.Create] without the wait. With [Parents] it costs a write
// for each ancestor, present or not.
func (c *Client) CreateAsync(ctx context.Context, path string, data []byte, opts ...CreateOption) *Pending[string] {
	o := c.complete(CreateOp(path, data, opts...))
	if req := (backend.Request{}); o.parents && o.request(&req) == nil && req.CheckSize() == nil {
		return c.createWithParents(ctx, o)
	}
	return writeAsync(ctx, c, &o, pathResult)
}

func pathResult(c *backend.Call) (string, error) { return c.Path, c.Err }

func (c *Client) createWithParents(ctx context.Context, o Op) *Pending[string] {
	var ancestors []*Pending[string]
	for i := 1; i < len(o.op.Path); i++ {
		if o.op.Path[i] == '/' {
			ancestors = append(ancestors, writeAsync(ctx, c, new(CreateOp(o.op.Path[:i], nil, WithACL(o.op.ACL))), pathResult))
		}
	}
	return writeAsync(ctx, c, &o, func(call *backend.Call) (string, error) {
		if !errors.Is(call.Err, ErrNoNode) {
			return pathResult(call)
		}
		// The deepest ancestor that had a parent says why it is missing.
		cause := call.Err
		for _, a := range ancestors {
			switch _, err := a.Wait(context.Background()); {
			case err == nil, errors.Is(err, ErrNodeExists):
				cause = call.Err
			case !errors.Is(err, ErrNoNode):
				cause = err
			}
		}
		return "", cause
	})
}
