package recipe

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A Queue hands out items, oldest first, to one consumer at a time. An item stays until
// its consumer says that it is done, so one whose consumer dies is handed out again. It is
// safe for concurrent use. The consumers in a process should share one, since a new item
// wakes every Queue that is waiting.
type Queue struct {
	c *client.Client
	// An item is a node in items, and its consumer has one of the same name in claims.
	path, items, claims string

	turn turn
	// listed is the last listing, oldest first, less the items since found to be done.
	// Any other item is younger, so a long queue is not listed for each one.
	listed []entry
}

// NewQueue returns the queue at path.
func NewQueue(c *client.Client, path string) *Queue {
	return &Queue{c: c, path: path, items: child(path, "items"), claims: child(path, "claims"), turn: newTurn()}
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
	return retry(ctx, q.c, func() error {
		if err := ensure(ctx, q.c, q.claims); err != nil {
			return err
		}
		return ensure(ctx, q.c, q.items)
	})
}

// Take waits for an item. ctx bounds the wait, and not the claim. The caller must end that
// with [Item.Done] or [Item.Release].
func (q *Queue) Take(ctx context.Context) (item *Item, err error) {
	if err := tree.ValidatePath(q.path); err != nil {
		return nil, err
	}
	err = q.turn.do(ctx, func() error {
		for {
			name, data, err := q.awaitFree(ctx)
			if err != nil {
				return err
			}
			if item, err = q.claim(ctx, name, data); !errors.Is(err, ErrNotHeld) {
				return err
			}
		}
	})
	return item, err
}

// awaitFree waits until some item is not claimed, and returns the oldest.
func (q *Queue) awaitFree(ctx context.Context) (name string, data []byte, err error) {
	for {
		err = retry(ctx, q.c, func() error {
			claims, _, err := q.c.Children(ctx, q.claims)
			if err == nil {
				name, data, err = q.firstFree(ctx, claims)
			}
			return err
		})
		if err == nil && name == "" {
			err = q.list(ctx)
		}
		if errors.Is(err, client.ErrNoNode) {
			err = q.setUp(ctx)
		}
		if err != nil || name != "" {
			return name, data, err
		}
	}
}

// namesPerRead is about how many names can be listed for the cost of one read.
const namesPerRead = 100

// firstFree returns no name if it is time for another listing.
func (q *Queue) firstFree(ctx context.Context, claims []string) (name string, data []byte, err error) {
	claimed := among(claims)
	for i, misses := 0, 0; i < len(q.listed) && misses <= 1+len(q.listed)/namesPerRead; {
		if name = q.listed[i].name; claimed(name) {
			i++
			continue
		}
		if data, _, err = q.c.Get(ctx, child(q.items, name)); err == nil {
			return name, data, nil
		} else if !errors.Is(err, client.ErrNoNode) {
			return "", nil, err
		}
		copy(q.listed[1:], q.listed[:i]) // the front is the short end
		q.listed, misses = q.listed[1:], misses+1
	}
	return "", nil, nil
}

// list waits for a listing in which some item is not claimed.
func (q *Queue) list(ctx context.Context) error {
	return awaitChange(ctx, q.c, func(change *client.OneShot) (bool, error) {
		claims, _, err := q.c.Children(ctx, q.claims, change)
		if err != nil {
			return false, err
		}
		items, _, err := q.c.Children(ctx, q.items, change)
		q.listed = oldestFirst(items)
		claimed := among(claims)
		return slices.ContainsFunc(q.listed, func(e entry) bool { return !claimed(e.name) }), err
	})
}

func among(names []string) func(string) bool {
	slices.Sort(names)
	return func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
}

// claim fails with ErrNotHeld if another consumer was first. A claim is told by its data.
// The owner would not do, since another call on this session may be after the same item.
func (q *Queue) claim(ctx context.Context, name string, data []byte) (*Item, error) {
	item := &Item{Data: data, path: child(q.items, name)}
	t, mark := &ticket{c: q.c, dir: q.claims, contested: newTurn()}, []byte(uniquePrefix())
	search := func(ctx context.Context) error {
		found, stat, err := q.c.Get(ctx, child(q.claims, name), client.Linearizable)
		if bytes.Equal(found, mark) {
			t.name, t.czxid = name, stat.Czxid
		}
		return ignore(err, client.ErrNoNode)
	}
	err := t.take(ctx, func() (string, error) {
		_, err := q.c.Multi(ctx, client.CheckOp(item.path, tree.AnyVersion), client.CreateOp(child(q.claims, name), mark, client.Ephemeral))
		if errors.Is(err, client.ErrNoNode) || errors.Is(err, client.ErrNodeExists) {
			err = ErrNotHeld
		}
		return name, err
	}, search)
	if err != nil {
		return nil, err
	}
	err = retry(ctx, q.c, func() (err error) {
		item.tenure, err = t.begin(ctx, q.c.Context())
		return err
	})
	if err != nil {
		return nil, t.abandon(ctx, err)
	}
	return item, nil
}
