package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/client"
)

// A contender says how to stand in a line.
type contender struct {
	c    *client.Client
	dir  string
	kind kind
	data []byte
	// sharers is how many of those ahead may still be there.
	sharers   int
	impatient bool
}

func (n contender) acquire(ctx context.Context) (*Hold, error) {
	for {
		t, err := takeNumber(ctx, n.c, n.dir, n.kind, n.data)
		if err != nil {
			return nil, err
		}
		held, err := n.awaitTurn(ctx, t)
		if err == nil {
			return &Hold{Token{t.czxid, t.path()}, held}, nil
		}
		// If somebody has deleted the ticket, it goes to the back of the line.
		if !errors.Is(err, ErrNotHeld) {
			return nil, t.abandon(ctx, err)
		}
	}
}

func (n contender) awaitTurn(ctx context.Context, t *ticket) (held tenure, err error) {
	own, _ := parseEntry(t.name)
	err = awaitChange(ctx, n.c, func(change *client.OneShot) (bool, error) {
		for {
			live := n.c.Context()
			ahead, nearest, err := n.look(ctx, own, change)
			switch {
			case err != nil:
				return false, err
			case ahead <= n.sharers:
				held, err = t.begin(ctx, live)
				return true, err
			case n.impatient:
				return false, ErrLocked
			case n.sharers > 0:
				return false, nil
			}
			if _, _, err := n.c.Get(ctx, child(n.dir, nearest.name), change); !errors.Is(err, client.ErrNoNode) {
				return false, err
			}
		}
	})
	return held, err
}

// look counts the entries that stand in own's way. Where any of several may make room, it
// watches them all.
func (n contender) look(ctx context.Context, own entry, change *client.OneShot) (ahead int, nearest entry, err error) {
	var opts []client.ReadOption
	if n.sharers > 0 {
		opts = append(opts, change)
	}
	names, _, err := n.c.Children(ctx, n.dir, opts...)
	if ignore(err, client.ErrNoNode) != nil {
		return 0, nearest, err
	}
	present := false
	for _, name := range names {
		e, ok := parseEntry(name)
		if ok && e.number == own.number && name != own.name {
			// Neither could tell who came first.
			return 0, nearest, fmt.Errorf("%q and %q have one number: the sequence of %q is used up, so delete that node", name, own.name, n.dir)
		}
		if present = present || name == own.name; ok && e.compare(own) < 0 && (e.kind != readKind || own.kind != readKind) {
			if ahead++; ahead == 1 || e.compare(nearest) > 0 {
				nearest = e
			}
		}
	}
	if !present {
		return 0, nearest, ErrNotHeld
	}
	return ahead, nearest, nil
}
