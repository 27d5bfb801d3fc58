package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/client/remote"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// [Client.Reconfig] returns these errors when the server refuses a change. They are the same values as
// zab.ErrStaticMembership, zab.ErrChangeInProgress and zab.ErrNoNewQuorum, which embed.Node.ChangeMembers returns.
var (
	// ErrReconfigDisabled means that at least one member does not allow changes: it lacks reconfigEnabled in its
	// zoo.cfg, or DynamicMembership in its embed.Config.
	ErrReconfigDisabled = errReconfigDisabled
	// ErrReconfigInProgress means that another change has not finished.
	ErrReconfigInProgress = errReconfigInProgress
	// ErrNoNewQuorum means that too few voters of the new membership are running, up to date and reachable.
	ErrNoNewQuorum = errNoNewQuorum
)

// Reconfig adds and removes members in one change, and returns the new data of [tree.ConfigPath]. The argument joining
// holds lines such as "server.4=d:2888:3888;2181", each of which replaces any member with the same id. The argument
// leaving holds the ids to remove. The version must be the version in the present data of tree.ConfigPath, or -1 to
// accept any version.
//
// Reconfig needs the write permission on [tree.ConfigPath], which initially only a super user has. It works only on a
// client from [Dial]. In process, call embed.Node.ChangeMembers instead.
func (c *Client) Reconfig(ctx context.Context, joining []string, leaving []int, version int64) ([]byte, error) {
	req := backend.Request{Opcode: zkops.OpReconfig, Op: tree.Op{Data: wire.EncodeReconfig(joining, leaving, version)}}
	if _, dialed := c.conn.(*remote.Conn); !dialed {
		return nil, newError(&req, fmt.Errorf("%w: in process, call embed.Node.ChangeMembers", errors.ErrUnsupported))
	}
	if len(joining)+len(leaving) == 0 {
		return nil, newError(&req, fmt.Errorf("%w: no member joins or leaves", ErrBadArguments))
	}
	call := c.pooledCall()
	call.Request = req
	return run(ctx, c, call, nil, reconfigResult)
}

// reconfigResult turns the protocol's bare error codes into errors that explain the refusal.
func reconfigResult(c *backend.Call) ([]byte, error) {
	switch err := c.Err; {
	case errors.Is(err, wire.ReconfigDisabled):
		return nil, ErrReconfigDisabled
	case errors.Is(err, wire.ReconfigInProgress):
		return nil, ErrReconfigInProgress
	case errors.Is(err, wire.NewConfigNoQuorum):
		return nil, ErrNoNewQuorum
	case errors.Is(err, errors.ErrUnsupported):
		return nil, fmt.Errorf("%w: the server is standalone", err)
	case errors.Is(err, ErrNoAuth):
		return nil, fmt.Errorf("%w: a reconfig needs a super user, or the write permission on %s", err, tree.ConfigPath)
	case errors.Is(err, ErrBadArguments):
		return nil, fmt.Errorf("%w: a line is malformed, an address is taken, or too few voters would be left", err)
	}
	return c.Data.Bytes(), c.Err
}
