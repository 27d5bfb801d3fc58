package recipe

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// An Item is one that its consumer has claimed. It is safe for concurrent use.
type Item struct {
	Data []byte

	path   string
	tenure tenure
	over   atomic.Bool // Done or Release has been called
}

// Context ends before anybody else can take the item.
func (i *Item) Context() context.Context { return i.tenure.ctx }

// Done removes the item, and applies ops in the same transaction, so that what they record
// happens once for each item. It fails with [ErrNotHeld] if the claim has been released or
// deleted. After any error the item goes back into the queue, unless the outcome is unknown.
func (i *Item) Done(ctx context.Context, ops ...client.Op) error {
	if i.over.Swap(true) {
		return ErrNotHeld
	}
	i.tenure.unguard()
	err := retryWrite(ctx, i.tenure.ticket.c, func(unsure bool) error { return i.finish(ctx, unsure, ops) })
	i.tenure.end(ErrNotHeld)
	if err != nil {
		return i.tenure.ticket.abandon(ctx, err)
	}
	return nil
}

func (i *Item) finish(ctx context.Context, unsure bool, ops []client.Op) error {
	t := i.tenure.ticket
	if unsure { // nobody else removes the item while the claim stands
		if _, remains, err := t.c.Exists(ctx, i.path, client.Linearizable); !remains {
			return err
		}
	}
	if ours, err := t.isOurs(ctx); !ours {
		return cmp.Or(err, ErrNotHeld)
	}
	_, err := guarded(ctx, t.c, []client.Op{client.DeleteOp(t.path(), tree.AnyVersion), client.DeleteOp(i.path, tree.AnyVersion)}, ops)
	return err
}

// Release puts the item back, unless it is done. It may be called again, and after Done.
func (i *Item) Release() error {
	if i.over.Swap(true) {
		return nil
	}
	return i.tenure.release(context.Background())
}
