package recipe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A Queue hands out items, oldest first, to one consumer at a time. An item stays until
// its consumer says that it is done, so one whose consumer dies is handed out again. It is
// safe for concurrent use.
type Queue struct {
	c *client.Client
	// An item is a node in items, and its consumer has one of the same name in claims.
	path, items, claims string

	// ahead is the rest of the last listing, so a long queue is not listed for each item.
	mu    sync.Mutex
	ahead []entry
}

// NewQueue returns the queue at path.
func NewQueue(c *client.Client, path string) *Queue {
	return &Queue{c: c, path: path, items: child(path, "items"), claims: child(path, "claims")}
}

// Put adds an item, exactly once. Only if ctx or the session ends meanwhile can it fail
// with [client.ErrOutcomeUnknown].
func (q *Queue) Put(ctx context.Context, data []byte) error {
	if err := tree.ValidatePath(q.path); err != nil {
		return err
	}
	create := client.CreateOp(child(q.items, string(itemKind)), data, client.Sequential)
	err := commitOnce(ctx, q.c, q.path, create)
	if errors.Is(err, client.ErrNoNode) {
		if err = q.setUp(ctx); err == nil {
			err = commitOnce(ctx, q.c, q.path, create)
		}
	}
	return err
}

// setUp makes items last, so that the rest is there if that is.
func (q *Queue) setUp(ctx context.Context) error {
	if err := ensure(ctx, q.c, q.claims); err != nil {
		return err
	}
	return ensure(ctx, q.c, q.items)
}

// Take waits for an item. ctx bounds the wait, and not the claim. The caller must end that
// with [Item.Done] or [Item.Release].
func (q *Queue) Take(ctx context.Context) (*Item, error) {
	if err := tree.ValidatePath(q.path); err != nil {
		return nil, err
	}
	for {
		name, ok := q.nextListed()
		if !ok {
			if err := q.list(ctx); err != nil {
				return nil, err
			}
		} else if item, err := q.claim(ctx, name); ignore(err, client.ErrNoNode, client.ErrNodeExists, ErrNotHeld) != nil || item != nil {
			return item, err
		}
	}
}

func (q *Queue) nextListed() (name string, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.ahead) == 0 {
		return "", false
	}
	name, q.ahead = q.ahead[0].name, q.ahead[1:]
	return name, true
}

// list waits until some item is not claimed.
func (q *Queue) list(ctx context.Context) error {
	err := awaitChange(ctx, q.c, func(change *client.OneShot) (bool, error) {
		claims, _, err := q.c.Children(ctx, q.claims, change)
		if err != nil {
			return false, err
		}
		items, _, err := q.c.Children(ctx, q.items, change)
		slices.Sort(claims)
		free := oldestFirst(slices.DeleteFunc(items, func(name string) bool {
			_, claimed := slices.BinarySearch(claims, name)
			return claimed
		}))
		q.mu.Lock()
		defer q.mu.Unlock()
		q.ahead = free
		return len(free) > 0, err
	})
	if errors.Is(err, client.ErrNoNode) {
		return q.setUp(ctx)
	}
	return err
}

func (q *Queue) claim(ctx context.Context, name string) (*Item, error) {
	item := &Item{path: child(q.items, name)}
	// Reads cost far less than a claim that fails.
	err := retry(ctx, q.c, func() (err error) {
		if _, claimed, err := q.c.Exists(ctx, child(q.claims, name)); claimed || err != nil {
			return cmp.Or(err, client.ErrNodeExists)
		}
		item.Data, _, err = q.c.Get(ctx, item.path)
		return err
	})
	if err != nil {
		return nil, err
	}
	t, err := takeName(ctx, q.c, q.claims, name, nil, client.CheckOp(item.path, tree.AnyVersion))
	if err != nil {
		return nil, err
	}
	err = retry(ctx, q.c, func() (err error) {
		item.tenure, err = t.begin(ctx, q.c.Context())
		return err
	})
	if err != nil {
		return nil, errors.Join(err, t.discard())
	}
	return item, nil
}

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
// happens once for each item. It fails with [ErrNotHeld] if the claim has ended. After any
// other error the item goes back into the queue, unless the outcome is unknown.
func (i *Item) Done(ctx context.Context, ops ...client.Op) error {
	if i.over.Swap(true) {
		return ErrNotHeld
	}
	t := i.tenure.ticket
	defer i.tenure.release() //nolint:errcheck // it could make the node, so it can remove it
	sent := false
	return retry(ctx, t.c, func() error {
		// Only this call removes the claim while the session lives.
		if ours, err := t.isOurs(ctx); !ours && (sent || err != nil) {
			return err
		} else if !ours {
			return ErrNotHeld
		}
		sent = true
		_, err := guarded(ctx, t.c, []client.Op{client.DeleteOp(t.path(), tree.AnyVersion), client.DeleteOp(i.path, tree.AnyVersion)}, ops)
		return err
	})
}

// Release puts the item back, unless it is done. It may be called again, and after Done.
func (i *Item) Release() error {
	if i.over.Swap(true) {
		return nil
	}
	return i.tenure.release()
}
