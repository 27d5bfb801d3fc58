package remote

import (
	"errors"
	"slices"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/jute"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// The server knows one watcher, the connection. The registry here, with the same rules,
// says which of the client's watchers each event is for.

// setWatchesSize keeps a request well under any server's limit.
const setWatchesSize = 128 << 10

// register notes the watch that an answered call has set.
func (c *Conn) register(call *backend.Call) {
	mode := call.Mode
	switch {
	case call.Watcher == nil:
		return
	case call.Opcode == proto.OpExists && errors.Is(call.Err, tree.ErrNoNode):
		mode = watch.Exists
	case call.Err != nil:
		return
	case call.Opcode == proto.OpGetChildren2:
		mode = watch.Children
	case call.Opcode != proto.OpAddWatch:
		mode = watch.Data
	}
	c.watches.Add(call.Watcher, call.Op.Path, mode)
}

func (c *Conn) receiveEvent(r *jute.Reader, zxid int64) error {
	t, path := wire.ReadEvent(r)
	path, inside := c.cfg.Chroot.strip(path)
	if r.Err() != nil || !inside || t < watch.Created || t > watch.ChildrenChanged {
		return r.Err()
	}
	e := backend.Event{Type: t, Node: tree.Node{Path: path}, Zxid: max(zxid, 0)}
	for _, w := range c.watches.Trigger(t, path, func(backend.Watcher) bool { return true }) {
		w.Notify(&e)
	}
	return nil
}

// watchEntries returns the requests that restore the one-shot watches. Streams start
// afresh instead, since servers do not tell them what they missed.
func (c *Conn) watchEntries() (entries []*entry) {
	batch, size, listed := &backend.Extras{Since: c.lastZxid}, 0, map[backend.Watch]bool{}
	flush := func() {
		if len(batch.Watches) > 0 {
			entries = append(entries, c.newOwnEntry(backend.Request{Opcode: proto.OpSetWatches, Extras: batch}, nil))
		}
		batch, size = &backend.Extras{Since: c.lastZxid}, 0
	}
	for w := range c.watches.Watchers() {
		for path, mode := range c.watches.Watches(w) {
			if one := (backend.Watch{Path: c.cfg.Chroot.join(path), Mode: mode}); !listed[one] {
				listed[one], batch.Watches = true, append(batch.Watches, one)
				if size += len(one.Path) + 4; size >= setWatchesSize {
					flush()
				}
			}
		}
	}
	flush()
	return entries
}

func restores(e *entry) bool { return e.call.Opcode == proto.OpSetWatches }

// Unwatch implements [backend.Conn].
func (c *Conn) Unwatch(w backend.Watcher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unwatch(w)
}

func (c *Conn) unwatch(w backend.Watcher) {
	if s := c.streams[w]; s != nil {
		s.end(backend.ErrClosed)
		delete(c.streams, w)
		w = s
	}
	var paths []string
	for path := range c.watches.Watches(w) {
		paths = append(paths, path)
	}
	c.watches.RemoveAll(w)
	awaited := map[string]bool{} // by a request on its way, which a removal would undo
	var pending []*entry
	if c.link != nil {
		pending = c.link.pending
	}
	for _, queue := range [][]*entry{pending, c.outgoing} {
		for _, e := range queue {
			if e.call.Watcher == w {
				e.call.Watcher, paths = nil, append(paths, e.call.Op.Path)
			} else if e.call.Watcher != nil {
				awaited[e.call.Op.Path] = true
			}
		}
	}
	for _, path := range slices.Compact(paths) {
		// Only "any kind" means the same to every release of ZooKeeper.
		if c.link != nil && c.refusal == nil && !c.watches.Watched(path) && !awaited[path] {
			c.request(backend.Request{Opcode: proto.OpRemoveWatches, Mode: watch.Any, Op: tree.Op{Path: path}}, nil)
		}
	}
}
