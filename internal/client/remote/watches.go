package remote

import (
	"errors"
	"path"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// The server knows one watcher, the connection. The registry here, with the same rules,
// says which of the client's watchers each event is for.

// setWatchesSize keeps a request well under any server's limit. A longer path goes alone,
// as it did when its watch was set.
const setWatchesSize = 128 << 10

// fitWatch settles what a request asks for as it leaves. ZooKeeper 3.8 keeps only the
// latest kind of watch on a path, so none may follow a lasting one that does its work.
func (l *link) fitWatch(e *entry) {
	switch call, at := e.call, e.call.Op.Path; {
	case call.Opcode == zkops.OpRemoveWatches:
		delete(l.lasting, at)
	case !e.watches:
	case call.Opcode == zkops.OpAddWatch:
		if l.lasting[at] != watch.Recursive {
			l.lasting[at] = call.Mode
		}
		wire.SetWatchMode(e.frame, l.lasting[at])
	default:
		// A recursive watch hears nothing of a child that may not be read.
		covered := l.lasting[at] == watch.Persistent || l.lasting[at] == watch.Recursive && call.Opcode != zkops.OpGetChildren2
		wire.SetWatchFlag(e.frame, call.Watcher != nil && !covered)
	}
}

// register notes the watch that an answered request has set.
func (c *Conn) register(e *entry) {
	call, mode := e.call, e.call.Mode
	switch {
	case !e.watches:
		return
	case call.Watcher == nil: // stopped on its way
		c.link.surplus[call.Op.Path] = true
		return
	case call.Opcode == zkops.OpExists && errors.Is(call.Err, tree.ErrNoNode):
		mode = watch.Exists
	case call.Err != nil:
		return
	case call.Opcode == zkops.OpGetChildren2:
		mode = watch.Children
	case call.Opcode != zkops.OpAddWatch:
		mode = watch.Data
	}
	c.watches.Add(call.Watcher, call.Op.Path, mode)
}

func (c *Conn) receiveEvent(r *jute.Reader, zxid int64) error {
	t, at := wire.ReadEvent(r)
	at, inside := c.cfg.Chroot.strip(at)
	if r.Err() != nil || !inside || t < watch.Created || t > watch.ChildrenChanged {
		return r.Err()
	}
	zxid = max(zxid, 0) // ZooKeeper 3.8 does not say
	c.seenZxid = max(c.seenZxid, zxid)
	c.trigger(t, at, zxid)
	// A recursive watch stands in for a persistent one on its path: see fitWatch.
	if parent := path.Dir(at); (t == watch.Created || t == watch.Deleted) && parent != at && c.link.lasting[parent] == watch.Recursive {
		c.trigger(watch.ChildrenChanged, parent, zxid)
	}
	return nil
}

func (c *Conn) trigger(t watch.EventType, at string, zxid int64) {
	e := backend.Event{Type: t, Node: tree.Node{Path: at}, Zxid: zxid}
	for _, w := range c.watches.Trigger(t, at, func(backend.Watcher) bool { return true }) {
		w.Notify(&e)
	}
	c.removeSurplus(at)
}

// watchEntries returns the requests that restore the one-shot watches. Streams start
// afresh instead, since servers do not tell them what they missed.
func (c *Conn) watchEntries() (entries []*entry) {
	batch, size, listed := &backend.Extras{Since: c.watchedZxid}, 0, map[backend.Watch]bool{}
	flush := func() {
		if len(batch.Watches) > 0 {
			entries = append(entries, c.newOwnEntry(backend.Request{Opcode: zkops.OpSetWatches, Extras: batch}, nil))
		}
		batch, size = &backend.Extras{Since: c.watchedZxid}, 0
	}
	for w := range c.watches.Watchers() {
		for at, mode := range c.watches.Watches(w) {
			if one := (backend.Watch{Path: c.cfg.Chroot.join(at), Mode: mode}); !listed[one] {
				cost := len(one.Path) + 4
				if size+cost > setWatchesSize {
					flush()
				}
				listed[one], batch.Watches, size = true, append(batch.Watches, one), size+cost
			}
		}
	}
	flush()
	return entries
}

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
	disown := func(queue []*entry) {
		for i := 0; len(c.awaited) > 0 && i < len(queue); i++ {
			if call := queue[i].call; call.Watcher == w {
				call.Watcher = nil
			}
		}
	}
	if disown(c.outgoing); c.link == nil {
		c.watches.RemoveAll(w)
		return
	}
	disown(c.link.pending)
	for at, mode := range c.watches.Watches(w) {
		c.watches.Remove(w, at, mode)
		c.link.surplus[at] = true
		c.removeSurplus(at)
	}
}

func (c *Conn) stopAwaiting(at string) {
	if c.awaited[at]--; c.awaited[at] == 0 {
		delete(c.awaited, at)
		c.removeSurplus(at)
	}
}

// removeSurplus waits until nobody wants any watch on the path, since only "any kind"
// means the same to every release of ZooKeeper.
func (c *Conn) removeSurplus(at string) {
	if l := c.link; l != nil && l.surplus[at] && c.closing == nil && !c.watches.Watched(at) && c.awaited[at] == 0 {
		delete(l.surplus, at)
		c.request(backend.Request{Opcode: zkops.OpRemoveWatches, Mode: watch.Any, Op: tree.Op{Path: at}}, nil)
	}
}
