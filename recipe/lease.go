package recipe

import (
	"cmp"
	"context"
	"errors"

	"github.com/zooid/zooid/client"
)

// A lease is the period in which the owner of an ephemeral node may act as the holder of a lock, a leadership or an
// item. It ends when the owner releases it, when the session is suspended or ends, or when somebody deletes the node.
type lease struct {
	node *ephemeral
	ctx  context.Context // ends with the lease
	end  context.CancelCauseFunc
	// stopWatching keeps the deletion of the node from ending the lease. A holder calls it before deleting the node
	// itself: the watch event arrives before the reply, and would cancel the deleting call if that call used ctx.
	stopWatching context.CancelFunc
}

// startLease checks that node still exists, and starts a lease on it that ends no later than sessionCtx, which must
// come from Client.Context. The lease's context is a child of parent. startLease fails with ErrNotHeld if somebody has
// deleted the node.
func startLease(ctx, parent, sessionCtx context.Context, node *ephemeral) (lease, error) {
	change := new(client.OneShot)
	ours, err := node.isOurs(ctx, change)
	if !ours {
		change.Stop()
		return lease{}, cmp.Or(err, ErrNotHeld)
	}
	l := lease{node: node}
	l.ctx, l.end = node.c.DeriveContext(parent)
	// If sessionCtx is still live after that call, the session has not been suspended in between.
	if sessionCtx.Err() != nil {
		l.end(client.ErrSuspended)
		change.Stop()
		return lease{}, client.ErrSuspended
	}
	var watchCtx context.Context
	watchCtx, l.stopWatching = context.WithCancel(l.ctx)
	go l.endOnDeletion(watchCtx, change)
	return l, nil
}

// endOnDeletion ends the lease if the node is deleted before ctx ends. The OneShot change must already be watching the
// node.
func (l lease) endOnDeletion(ctx context.Context, change *client.OneShot) {
	e, _ := change.Wait(ctx)
	change.Stop()
	err := ctx.Err()
	if err == nil && e.Type != client.NodeDeleted {
		// The watch fired for another reason, such as a change of the node's data, so keep watching.
		err = waitUntil(ctx, l.node.c, func(change *client.OneShot) (bool, error) {
			ours, err := l.node.isOurs(ctx, change)
			return !ours, err
		})
	}
	if ctx.Err() == nil {
		l.end(errors.Join(ErrNotHeld, err))
	}
}

// release ends the lease and then deletes the node, so the lease's context ends before the next holder can start.
func (l lease) release(ctx context.Context) error {
	l.end(ErrNotHeld)
	return l.node.remove(ctx)
}
