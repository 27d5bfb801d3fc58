package recipe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A Member is one of a group.
type Member struct {
	Name string
	Data []byte
}

// A Membership is a name in a group. It lasts until Leave or the end of the session, and
// lives through a suspension. It is safe for concurrent use.
type Membership struct{ ticket *ticket }

// Join adds a member to the group at path. If the name is taken, as it may be by this
// process's last run, Join waits for it to be free.
func Join(ctx context.Context, c *client.Client, path, name string, data []byte) (*Membership, error) {
	if name == "" || strings.Contains(name, "/") || isReceipt(name) {
		return nil, fmt.Errorf("%w: a member's name must not be empty, have a slash or start with %q, and is %q", client.ErrBadArguments, receiptPrefix, name)
	}
	if err := cmp.Or(tree.ValidatePath(path), tree.ValidatePath(child(path, name))); err != nil {
		return nil, err
	}
	for {
		if err := awaitVacancy(ctx, c, child(path, name)); err != nil {
			return nil, err
		}
		t, err := takeName(ctx, c, path, name, data)
		if err == nil {
			return &Membership{t}, nil
		}
		if !errors.Is(err, client.ErrNodeExists) {
			return nil, err
		}
	}
}

// awaitVacancy refuses to wait for a node that no session's end would remove.
func awaitVacancy(ctx context.Context, c *client.Client, path string) error {
	return awaitChange(ctx, c, func(change *client.OneShot) (bool, error) {
		_, stat, err := c.Get(ctx, path, change)
		if err == nil && stat.EphemeralOwner == 0 {
			return false, &client.Error{Op: "join", Path: path, Err: client.ErrNodeExists}
		}
		return errors.Is(err, client.ErrNoNode), ignore(err, client.ErrNoNode)
	})
}

// takeName tells its node by a receipt with the same czxid. The owner would not do, since
// another call on this session may be after the same name.
func takeName(ctx context.Context, c *client.Client, dir, name string, data []byte) (*ticket, error) {
	t := &ticket{c: c, dir: dir, contested: newTurn()}
	receipt, createReceipt := newReceipt(c, dir)
	search := func(ctx context.Context) error {
		made, err := receipt.isOurs(ctx, client.Linearizable)
		if made {
			t.name, t.czxid = name, receipt.czxid
			_ = receipt.discard(ctx) // it could make the node, so it can remove it
		}
		return err
	}
	return t, t.take(ctx, func() (string, error) {
		err := inDir(ctx, c, dir, func() error {
			_, err := c.Multi(ctx, createReceipt, client.CreateOp(child(dir, name), data, client.Ephemeral))
			return err
		})
		return "", cmp.Or(err, errUnidentified)
	}, search)
}

// errUnidentified sends a create that has succeeded the way of one whose reply was lost.
var errUnidentified = fmt.Errorf("%w: the node's czxid has yet to be read", client.ErrOutcomeUnknown)

// Set replaces the member's data. It fails with [ErrNotHeld] if the member has left.
func (m *Membership) Set(ctx context.Context, data []byte) error {
	t := m.ticket
	return retryWrite(ctx, t.c, func(bool) error {
		return t.ifOurs(ctx, func() error {
			_, err := t.c.Set(ctx, t.path(), data, tree.AnyVersion)
			return err
		})
	})
}

// Leave removes the member. While the session is suspended it does not wait, and finishes
// in the background. It may be called again.
func (m *Membership) Leave() error { return m.ticket.discard(context.Background()) }

// FollowGroup follows the members of a group, sorted by name, until ctx ends.
func FollowGroup(ctx context.Context, c *client.Client, path string) (*Live[[]Member], error) {
	return followChildren(ctx, c, path, func(cache *Cache) (members []Member) {
		for _, name := range slices.DeleteFunc(cache.childrenOf(path), isReceipt) {
			node, _ := cache.copyOf(child(path, name))
			members = append(members, Member{name, node.Data})
		}
		return members
	}, func(a, b []Member) bool {
		return slices.EqualFunc(a, b, func(a, b Member) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) })
	})
}
