package recipe

import (
	"context"
	"errors"
	"path"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A Barrier blocks its waiters for as long as its node exists. The node is persistent, so the barrier stays up after
// the session that raised it has ended. Raise and Lower each create a short-lived sibling of the node, by which they
// recognise their write if its reply is lost.
type Barrier struct {
	c    *client.Client
	path string
}

// NewBarrier returns the barrier at path.
func NewBarrier(c *client.Client, path string) Barrier { return Barrier{c, path} }

// Raise puts the barrier up. It does nothing if the barrier is already up.
func (b Barrier) Raise(ctx context.Context) error {
	create := client.CreateOp(b.path, nil)
	dir := path.Dir(b.path)
	err := b.apply(ctx, create)
	if errors.Is(err, client.ErrNoNode) && dir != "/" {
		err = retry(ctx, b.c, func() error { return ensureExists(ctx, b.c, dir) })
		if err == nil {
			err = b.apply(ctx, create)
		}
	}
	return ignore(err, client.ErrNodeExists)
}

// Lower takes the barrier down. It does nothing if the barrier is already down.
func (b Barrier) Lower(ctx context.Context) error {
	return ignore(b.apply(ctx, client.DeleteOp(b.path, tree.AnyVersion)), client.ErrNoNode)
}

// apply applies op exactly once. Simply repeating op after a lost reply could undo a later Raise or Lower by another
// client.
func (b Barrier) apply(ctx context.Context, op client.Op) error {
	if err := tree.ValidatePath(b.path); err != nil {
		return err
	}
	return commitOnce(ctx, b.c, path.Dir(b.path), op)
}

// Wait returns once the barrier is down. It also returns if the barrier was lowered and raised again during the call.
func (b Barrier) Wait(ctx context.Context) error {
	var firstCzxid int64 // a node with any other czxid is a barrier that was raised again
	return waitUntil(ctx, b.c, func(change *client.OneShot) (bool, error) {
		_, stat, err := b.c.Get(ctx, b.path, change, client.Linearizable)
		if errors.Is(err, client.ErrNoNode) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if firstCzxid == 0 {
			firstCzxid = stat.Czxid
		}
		return stat.Czxid != firstCzxid, nil
	})
}
