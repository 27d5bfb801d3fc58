package recipe

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/zooid/zooid/client"
)

// Freshness says how far a view can be trusted.
type Freshness struct {
	// Stale means that changes may be going unseen: the session is suspended, or the
	// following has ended.
	Stale bool
	// Missed means that there may have been other states since the one that a loop
	// was given before.
	Missed bool
	// Err is why the following has ended, or why the latest state makes no value.
	Err error
}

// A Cache is a copy of a subtree that follows its changes. It is safe for concurrent use.
type Cache struct {
	mu       sync.RWMutex
	nodes    map[string]client.Node
	children map[string]map[string]struct{}
	// live is the session's context as of the last whole state.
	live    context.Context
	stale   bool // the watch has said so, and has not yet given the state again
	ended   error
	changed chan struct{} // closed and replaced by each event
	// revision counts events, and an event that may hide another twice.
	revision uint64
}

// FollowTree returns a cache of the subtree at path, which need not exist, once that has
// been read. It follows changes until ctx or the session ends.
func FollowTree(ctx context.Context, c *client.Client, path string) (*Cache, error) {
	return newCache(c, c.Watch(ctx, path, client.Recursive), func(*Cache) {})
}

// newCache calls took, under the lock, after each change.
func newCache(c *client.Client, events iter.Seq2[client.Event, error], took func(*Cache)) (*Cache, error) {
	first := make(chan struct{})
	cache := &Cache{changed: first}
	go func() {
		for e, err := range events {
			if e.Type != client.NodeChildrenChanged {
				cache.take(c.Context(), e, err, took)
			}
		}
	}()
	<-first // the watch yields something as soon as ctx ends
	cache.mu.RLock()
	defer cache.mu.RUnlock()
	if cache.nodes == nil {
		return nil, cache.ended
	}
	return cache, nil
}

func (c *Cache) take(live context.Context, e client.Event, err error, took func(*Cache)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		c.ended = err
	case e.Type == client.Stale:
		c.stale = true
	case e.Type == client.Current:
		c.nodes, c.children = map[string]client.Node{}, map[string]map[string]struct{}{}
		c.live, c.stale = live, false
		for _, n := range e.Descendants {
			c.put(n)
		}
		fallthrough
	default:
		if e.Exists {
			c.put(client.Node{Path: e.Path, Data: e.Data, Stat: e.Stat})
		} else {
			c.remove(e.Path)
		}
		took(c)
	}
	if c.revision++; e.Gap || e.Merged {
		c.revision++
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cache) put(n client.Node) {
	c.nodes[n.Path] = n
	if dir := path.Dir(n.Path); n.Path != "/" {
		if c.children[dir] == nil {
			c.children[dir] = map[string]struct{}{}
		}
		c.children[dir][path.Base(n.Path)] = struct{}{}
	}
}

func (c *Cache) remove(at string) {
	dir := path.Dir(at)
	delete(c.nodes, at)
	if delete(c.children[dir], path.Base(at)); len(c.children[dir]) == 0 {
		delete(c.children, dir)
	}
}

// Get returns a copy of a node. What its Stat says of children is as of its own last
// change: ask [Cache.Children].
func (c *Cache) Get(path string) (node client.Node, ok bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.copyOf(path)
}

func (c *Cache) copyOf(path string) (node client.Node, ok bool) {
	node, ok = c.nodes[path]
	node.Data = bytes.Clone(node.Data)
	return node, ok
}

// Children returns the names of a node's children, sorted.
func (c *Cache) Children(path string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.childrenOf(path)
}

func (c *Cache) childrenOf(path string) []string { return slices.Sorted(maps.Keys(c.children[path])) }

// Freshness says how far the cache can be trusted now.
func (c *Cache) Freshness() Freshness {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.freshness()
}

// freshness also goes by the session's context, which ends sooner than an event can tell.
func (c *Cache) freshness() Freshness {
	return Freshness{Stale: c.ended != nil || c.stale || c.live.Err() != nil, Err: c.ended}
}

// Changes yields at once, and then after each change or several, until ctx or the
// following ends.
func (c *Cache) Changes(ctx context.Context) iter.Seq[Freshness] {
	return func(yield func(Freshness) bool) { c.watch(ctx, func() {}, yield) }
}

// watch calls read, under the lock, before each yield.
func (c *Cache) watch(ctx context.Context, read func(), yield func(Freshness) bool) {
	for seen := uint64(0); ctx.Err() == nil; {
		c.mu.RLock()
		f, changed := c.freshness(), c.changed
		f.Missed, seen = seen != 0 && c.revision > seen+1, c.revision
		read()
		c.mu.RUnlock()
		if !yield(f) || f.Err != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
