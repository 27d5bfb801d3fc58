package recipe

import (
	"context"
	"errors"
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
type ticket struct {
	c         *client.Client
	dir, name string
	// prefix is what the name starts with, while the rest of it is unknown.
	prefix string
	czxid  int64

	discarding sync.Once
	discarded  chan struct{}
	discardErr error
}

func (t *ticket) path() string { return child(t.dir, t.name) }

// takeNumber makes a sequential ticket. After an error, there is nothing to discard.
func takeNumber(ctx context.Context, c *client.Client, dir string, k kind, data []byte) (*ticket, error) {
	if err := tree.ValidatePath(dir); err != nil {
		return nil, err
	}
	t := &ticket{c: c, dir: dir, prefix: uniquePrefix() + string(k)}
	tried := false
	err := retry(ctx, c, func() error {
		if tried {
			if err := t.findByPrefix(ctx); err != nil || t.name != "" {
				return err
			}
		}
		tried = true
		return inDir(ctx, c, dir, func() error {
			path, err := c.Create(ctx, child(dir, t.prefix), data, client.Ephemeral, client.Sequential)
			t.name = path[strings.LastIndexByte(path, '/')+1:]
			return err
		})
	})
	if err != nil {
		if errors.Is(err, client.ErrOutcomeUnknown) {
			_ = t.discard() // the first error is the one to report
		}
		return nil, err
	}
	return t, nil
}

func (t *ticket) findByPrefix(ctx context.Context) error {
	names, _, err := t.c.Children(ctx, t.dir, client.Linearizable)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, t.prefix) }); i >= 0 {
		t.name = names[i]
	}
	return ignore(err, client.ErrNoNode)
}

// takeName makes a ticket with a name that others may want too, provided that the
// conditions hold. It fails with client.ErrNodeExists if the name is taken. After an
// error, there is nothing to discard.
func takeName(ctx context.Context, c *client.Client, dir, name string, data []byte, conditions ...client.Op) (*ticket, error) {
	t := &ticket{c: c, dir: dir, name: name}
	create := append(slices.Clip(conditions), client.CreateOp(t.path(), data, client.Ephemeral))
	tried := false
	err := retry(ctx, c, func() error {
		if tried {
			if ours, err := t.isOurs(ctx, client.Linearizable); ours || err != nil {
				return err
			}
		}
		tried = true
		var refusal error
		err := inDir(ctx, c, dir, func() error {
			_, err := c.Multi(ctx, create...)
			if step := failedStep(err); step >= 0 && step < len(conditions) {
				refusal, err = err, nil
			}
			return err
		})
		return errors.Join(err, refusal)
	})
	if err != nil {
		if errors.Is(err, client.ErrOutcomeUnknown) {
			_ = t.discard() // the first error is the one to report
		}
		return nil, err
	}
	return t, nil
}

// isOurs reports whether the node is there, and is this ticket's.
func (t *ticket) isOurs(ctx context.Context, opts ...client.ReadOption) (bool, error) {
	stat, exists, err := t.c.Exists(ctx, t.path(), opts...)
	if !exists || stat.EphemeralOwner != t.c.SessionID() || t.czxid != 0 && stat.Czxid != t.czxid {
		return false, err
	}
	if t.czxid == 0 {
		t.czxid = stat.Czxid
	}
	return true, nil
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

// discard waits for the removal only while the session is live.
func (t *ticket) discard() error {
	t.startDiscard()
	select {
	case <-t.discarded:
		return t.discardErr
	case <-t.c.Context().Done():
		return nil
	}
}

func (t *ticket) remove(ctx context.Context) error {
	if t.name == "" {
		if err := t.findByPrefix(ctx); err != nil || t.name == "" {
			return err
		}
	}
	if t.prefix == "" { // the name may be somebody else's by now
		if ours, err := t.isOurs(ctx); !ours {
			return err
		}
	}
	return ignore(t.c.Delete(ctx, t.path(), tree.AnyVersion), client.ErrNoNode)
}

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

func (h tenure) release() error {
	h.end(ErrNotHeld)
	return h.ticket.discard()
}
