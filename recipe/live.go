package recipe

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"sync"

	"github.com/zooid/zooid/client"
)

// A View is a value, and how far it can be trusted. Callers share the value, and must
// not change it.
type View[T any] struct {
	Value T
	Freshness
}

// A Live is a value that follows the tree. It is safe for concurrent use.
type Live[T any] struct {
	cache  *Cache
	derive func(cache *Cache, last T) (T, error)
	same   func(a, b T) bool // nil if every change counts

	// The value is derived when somebody asks, so a burst of changes costs one.
	mu       sync.Mutex
	revision uint64
	value    T
	err      error
}

func follow[T any](ctx context.Context, c *client.Client, path string, recursive bool, derive func(*Cache, T) (T, error), same func(a, b T) bool) (*Live[T], error) {
	var opts []client.WatchOption
	if recursive {
		opts = append(opts, client.Recursive)
	}
	cache, err := newCache(c, c.Watch(ctx, path, opts...))
	if err != nil {
		return nil, err
	}
	l := &Live[T]{cache: cache, derive: derive, same: same}
	l.Get()
	return l, nil
}

// view runs under the cache's lock.
func (l *Live[T]) view() View[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revision != l.cache.revision {
		l.revision = l.cache.revision
		l.value, l.err = l.derive(l.cache, l.value)
	}
	v := View[T]{l.value, l.cache.freshness()}
	v.Err = cmp.Or(v.Err, l.err)
	return v
}

// Get returns the latest view, without waiting.
func (l *Live[T]) Get() View[T] {
	l.cache.mu.RLock()
	defer l.cache.mu.RUnlock()
	return l.view()
}

// Views yields the latest view, and then each later one, until ctx or the following ends.
// A slow loop skips to the latest.
func (l *Live[T]) Views(ctx context.Context) iter.Seq[View[T]] {
	return func(yield func(View[T]) bool) {
		var v, last View[T]
		first, missed := true, false
		l.cache.watch(ctx, func() { v = l.view() }, func(f Freshness) bool {
			missed = missed || f.Missed
			if !first && l.same != nil && l.same(v.Value, last.Value) && v.Stale == last.Stale && v.Err == nil {
				return true
			}
			v.Missed, last, first, missed = missed, v, false, false
			return yield(v)
		})
	}
}

// FollowValue follows the data of one node, until ctx ends.
//
// While the node is missing, the value is zero and the view's Err is [client.ErrNoNode].
// If decode fails, the view has its error and keeps the value that it had.
func FollowValue[T any](ctx context.Context, c *client.Client, path string, decode func([]byte) (T, error)) (*Live[T], error) {
	return follow(ctx, c, path, false, func(cache *Cache, last T) (value T, err error) {
		node, ok := cache.copyOf(path)
		if !ok {
			return value, &client.Error{Op: "follow", Path: path, Err: client.ErrNoNode}
		}
		if value, err = decode(node.Data); err != nil {
			return last, fmt.Errorf("decoding %q: %w", path, err)
		}
		return value, nil
	}, nil)
}

// JSON is a decoder for [FollowValue].
func JSON[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

// Text is a decoder for [FollowValue].
func Text(data []byte) (string, error) { return string(data), nil }
