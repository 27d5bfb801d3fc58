package recipe

import (
	"context"
	"errors"
	"slices"

	"github.com/zooid/zooid/client"
)

// Lead waits for its turn to lead, and runs f. Others see me through [FollowLeader]. It
// stands in one line with Curator's LeaderLatch on that path.
//
// f's context ends when ctx does, or when the leadership is in doubt, which is before any
// successor's begins. If it was in doubt, or f fails with [ErrNotHeld] or
// [client.ErrSuspended], Lead waits for f to return, stands again and runs f anew with
// another token. Otherwise it passes the leadership on at once and returns f's result. It
// also returns if ctx or the session ends while it waits.
func Lead(ctx context.Context, c *client.Client, path string, me []byte, f func(context.Context, Token) error) error {
	for {
		hold, err := contender{c: c, dir: path, kind: latchKind, data: me}.acquire(ctx)
		if err != nil {
			return err
		}
		if lost, err := serveTerm(ctx, hold, f); !lost {
			return err
		}
	}
}

func serveTerm(ctx context.Context, hold *Hold, f func(context.Context, Token) error) (lost bool, err error) {
	defer func() {
		if releaseErr := hold.Release(); releaseErr != nil {
			lost, err = false, errors.Join(err, releaseErr)
		}
	}()
	defer context.AfterFunc(ctx, func() { hold.tenure.end(context.Cause(ctx)) })()
	err = f(withValues{hold.Context(), ctx}, hold.Token)
	// A read or a fenced write can find out a moment before the context does.
	inDoubt := hold.Context().Err() != nil || errors.Is(err, client.ErrSuspended) || errors.Is(err, ErrNotHeld)
	return inDoubt && ctx.Err() == nil, err
}

// withValues is a context that also has another's values.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any {
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return c.values.Value(key)
}

// A Leader is the first in an election's line.
type Leader struct {
	// Data is what it gave to [Lead].
	Data []byte
	// Token is zero if nobody stands.
	Token Token
}

// FollowLeader follows who leads, until ctx ends.
func FollowLeader(ctx context.Context, c *client.Client, path string) (*Live[Leader], error) {
	return followChildren(ctx, c, path, func(cache *Cache) Leader {
		line := entries(cache.childrenOf(path))
		if len(line) == 0 {
			return Leader{}
		}
		first, _ := cache.copyOf(child(path, slices.MinFunc(line, entry.compare).name))
		return Leader{first.Data, Token{first.Stat.Czxid, first.Path}}
	}, func(a, b Leader) bool { return a.Token == b.Token })
}
