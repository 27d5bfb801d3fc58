package recipe

import (
	"context"
	"errors"

	"github.com/zooid/zooid/client"
)

// A tenure is the time for which a ticket counts.
type tenure struct {
	ticket *ticket
	ctx    context.Context
	end    context.CancelCauseFunc
	// unguard is for a holder that is about to delete the node: the news of that comes
	// before the reply, and would cancel the very call if that ran under ctx.
	unguard context.CancelFunc
}

// begin checks the ticket and starts its tenure, under the given context of the
// session's. It fails with ErrNotHeld if somebody has deleted the node.
func (t *ticket) begin(ctx, live context.Context) (tenure, error) {
	change := new(client.OneShot)
	if ours, err := t.isOurs(ctx, change); !ours {
		change.Stop()
		if err == nil {
			err = ErrNotHeld
		}
		return tenure{}, err
	}
	if live.Err() != nil {
		change.Stop()
		return tenure{}, client.ErrSuspended
	}
	// A child of live ends in the same instant, with no goroutine in between.
	held := tenure{ticket: t}
	held.ctx, held.end = context.WithCancelCause(live)
	var guarding context.Context
	guarding, held.unguard = context.WithCancel(held.ctx)
	go held.guard(guarding, change)
	return held, nil
}

// guard ends the tenure if somebody else deletes the node.
func (h tenure) guard(ctx context.Context, change *client.OneShot) {
	e, _ := change.Wait(ctx)
	change.Stop()
	err := ctx.Err()
	if err == nil && e.Type != client.NodeDeleted {
		err = awaitChange(ctx, h.ticket.c, func(change *client.OneShot) (bool, error) {
			ours, err := h.ticket.isOurs(ctx, change)
			return !ours, err
		})
	}
	if ctx.Err() == nil {
		h.end(errors.Join(ErrNotHeld, err))
	}
}

func (h tenure) release(ctx context.Context) error {
	h.end(ErrNotHeld)
	return h.ticket.discard(ctx)
}
