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

// Join adds a member to the group at path. If another session has the name, as that of
// this process's last run may, Join waits for it to go.
func Join(ctx context.Context, c *client.Client, path, name string, data []byte) (*Membership, error) {
	if name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%w: a member's name must not be empty or have a slash, and is %q", client.ErrBadArguments, name)
	}
	if err := errors.Join(tree.ValidatePath(path), tree.ValidatePath("/"+name)); err != nil {
		return nil, err
	}
	for {
		t, err := takeName(ctx, c, path, name, data)
		if err == nil {
			return &Membership{t}, nil
		}
		if !errors.Is(err, client.ErrNodeExists) {
			return nil, err
		}
		if err := awaitVacancy(ctx, c, child(path, name)); err != nil {
			return nil, err
		}
	}
}

// awaitVacancy refuses to wait for a node that no other session's end would remove.
func awaitVacancy(ctx context.Context, c *client.Client, path string) error {
	return awaitChange(ctx, c, func(change *client.OneShot) (bool, error) {
		_, stat, err := c.Get(ctx, path, change)
		if owner := stat.EphemeralOwner; err == nil && (owner == 0 || owner == c.SessionID()) {
			return false, &client.Error{Op: "join", Path: path, Err: client.ErrNodeExists}
		}
		return errors.Is(err, client.ErrNoNode), ignore(err, client.ErrNoNode)
	})
}

// Set replaces the member's data. It fails with [ErrNotHeld] if the member has left.
func (m *Membership) Set(ctx context.Context, data []byte) error {
	t := m.ticket
	return retry(ctx, t.c, func() error {
		if ours, err := t.isOurs(ctx); !ours {
			return cmp.Or(err, ErrNotHeld)
		}
		_, err := t.c.Set(ctx, t.path(), data, tree.AnyVersion)
		return err
	})
}

// Leave removes the member. While the session is suspended it does not wait, and finishes
// in the background. It may be called again.
func (m *Membership) Leave() error { return m.ticket.discard() }

// FollowGroup follows the members of a group, sorted by name, until ctx ends.
func FollowGroup(ctx context.Context, c *client.Client, path string) (*Live[[]Member], error) {
	return follow(ctx, c, path, true, func(cache *Cache, _ []Member) (members []Member, _ error) {
		for _, name := range cache.childrenOf(path) {
			node, _ := cache.copyOf(child(path, name))
			members = append(members, Member{name, node.Data})
		}
		return members, nil
	}, func(a, b []Member) bool {
		return slices.EqualFunc(a, b, func(a, b Member) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) })
	})
}
