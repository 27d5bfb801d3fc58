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
	go held.guard(change)
	return held, nil
}

// guard ends the tenure if somebody else deletes the node.
func (h tenure) guard(change *client.OneShot) {
	e, _ := change.Wait(h.ctx)
	change.Stop()
	err := h.ctx.Err()
	if err == nil && e.Type != client.NodeDeleted {
		err = awaitChange(h.ctx, h.ticket.c, func(change *client.OneShot) (bool, error) {
			ours, err := h.ticket.isOurs(h.ctx, change)
			return !ours, err
		})
	}
	h.end(errors.Join(ErrNotHeld, err))
}

func (h tenure) release(ctx context.Context) error {
	h.end(ErrNotHeld)
	return h.ticket.discard(ctx)
}
