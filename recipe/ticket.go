package recipe

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// ErrNotHeld means that a lock, a leadership, a name or an item has been released or
// lost.
var ErrNotHeld = errors.New("it is no longer held")

// A ticket is an ephemeral node of this session's, with all that it takes to be rid of it.
// Its fields do not change once a second goroutine has it.
type ticket struct {
	c         *client.Client
	dir, name string
	czxid     int64 // 0 until it has been read
	// search is set while the outcome of the create is unknown. If the node was made, it
	// fills in the name.
	search func(context.Context) error
	// contested is set if others may take the name once it is free. It is held from
	// finding the node to be ours until writing to it.
	contested turn

	discarding sync.Once
	discarded  chan struct{}
	discardErr error
}

func (t *ticket) path() string { return child(t.dir, t.name) }

// take makes the node once, whatever replies are lost. After an error, there is nothing
// to discard.
func (t *ticket) take(ctx context.Context, create func() (name string, err error), search func(context.Context) error) error {
	err := retry(ctx, t.c, func() (err error) {
		if err := t.resolve(ctx); err != nil || t.name != "" {
			return err
		}
		name, err := create()
		if err == nil {
			t.name = name
		} else if errors.Is(err, client.ErrOutcomeUnknown) {
			t.search = search
		}
		return err
	})
	if t.search != nil {
		return t.abandon(ctx, err)
	}
	return err
}

func (t *ticket) resolve(ctx context.Context) (err error) {
	if t.search != nil {
		if err = t.search(ctx); err == nil {
			t.search = nil
		}
	}
	return err
}

// takeNumber makes a sequential ticket.
func takeNumber(ctx context.Context, c *client.Client, dir string, k kind, data []byte) (*ticket, error) {
	if err := tree.ValidatePath(dir); err != nil {
		return nil, err
	}
	t, prefix := &ticket{c: c, dir: dir}, uniquePrefix()+string(k)
	create := func() (name string, err error) {
		err = inDir(ctx, c, dir, func() error {
			name, err = c.Create(ctx, child(dir, prefix), data, client.Ephemeral, client.Sequential)
			return err
		})
		return path.Base(name), err
	}
	return t, t.take(ctx, create, func(ctx context.Context) error {
		names, _, err := c.Children(ctx, dir, client.Linearizable)
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
			t.name = names[i]
		}
		return ignore(err, client.ErrNoNode)
	})
}

// isOurs reports whether the node is there, and is this ticket's.
func (t *ticket) isOurs(ctx context.Context, opts ...client.ReadOption) (bool, error) {
	stat, exists, err := t.c.Exists(ctx, t.path(), opts...)
	if !exists || stat.EphemeralOwner != t.c.SessionID() {
		return false, err
	}
	if t.czxid == 0 {
		t.czxid = stat.Czxid
	}
	return t.czxid == stat.Czxid, nil
}

// startDiscard removes the node in the background, for as long as the session lives.
func (t *ticket) startDiscard() {
	t.discarding.Do(func() {
		t.discarded = make(chan struct{})
		go func() {
			defer close(t.discarded)
			ctx := context.Background()
			if err := retry(ctx, t.c, func() error { return t.remove(ctx) }); !t.c.State().Final() {
				t.discardErr = err
			}
		}()
	})
}

// discard waits for the removal only while ctx and the session are live.
func (t *ticket) discard(ctx context.Context) error {
	t.startDiscard()
	select {
	case <-t.discarded:
		return t.discardErr
	case <-t.c.Context().Done():
	case <-ctx.Done():
	}
	return nil
}

// abandon discards the ticket of a call that has failed with cause, and returns that.
func (t *ticket) abandon(ctx context.Context, cause error) error {
	if err := t.discard(ctx); err != nil {
		return errors.Join(cause, err)
	}
	return cause
}

func (t *ticket) remove(ctx context.Context) error {
	if err := t.resolve(ctx); err != nil || t.name == "" {
		return err
	}
	del := func() error { return ignore(t.c.Delete(ctx, t.path(), tree.AnyVersion), client.ErrNoNode) }
	if t.contested == nil {
		return del()
	}
	return ignore(t.ifOurs(ctx, del), ErrNotHeld)
}

// ifOurs runs write, unless the contested name is no longer this ticket's. The read is
// linearizable so as to see an earlier write whose reply was lost.
func (t *ticket) ifOurs(ctx context.Context, write func() error) error {
	return t.contested.do(ctx, func() error {
		if ours, err := t.isOurs(ctx, client.Linearizable); !ours {
			return cmp.Or(err, ErrNotHeld)
		}
		return write()
	})
}
