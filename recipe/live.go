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
	cache *Cache
	read  func() (T, error)
	same  func(a, b T) bool // nil if every change counts
}

// followChildren derives its value when somebody asks, so a burst of changes costs one.
func followChildren[T any](ctx context.Context, c *client.Client, path string, derive func(*Cache) T, same func(a, b T) bool) (*Live[T], error) {
	var latest func() T
	cache, err := newCache(c, c.Watch(ctx, path, client.Recursive), func(cache *Cache) {
		latest = sync.OnceValue(func() T { return derive(cache) })
	})
	if err != nil {
		return nil, err
	}
	return &Live[T]{cache, func() (T, error) { return latest(), nil }, same}, nil
}

// view runs under the cache's lock.
func (l *Live[T]) view() View[T] {
	value, err := l.read()
	v := View[T]{value, l.cache.freshness()}
	v.Err = cmp.Or(v.Err, err)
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
// If decode fails, the view has its error and keeps the last value that was good. Views
// wait while decode runs, so it must not ask for one.
func FollowValue[T any](ctx context.Context, c *client.Client, path string, decode func([]byte) (T, error)) (*Live[T], error) {
	var latest View[T]
	cache, err := newCache(c, c.Watch(ctx, path), func(cache *Cache) {
		if node, ok := cache.copyOf(path); !ok {
			latest = View[T]{}
			latest.Err = &client.Error{Op: "follow", Path: path, Err: client.ErrNoNode}
		} else if value, err := decode(node.Data); err != nil {
			latest.Err = fmt.Errorf("decoding %q: %w", path, err)
		} else {
			latest = View[T]{Value: value}
		}
	})
	if err != nil {
		return nil, err
	}
	return &Live[T]{cache: cache, read: func() (T, error) { return latest.Value, latest.Err }}, nil
}

// JSON is a decoder for [FollowValue].
func JSON[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

// Text is a decoder for [FollowValue].
func Text(data []byte) (string, error) { return string(data), nil }
