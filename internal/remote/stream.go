package remote

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A stream gives a lasting watch what the protocol does not: the state that it starts
// from, and the data of each change. It reads a node after each event, and reports how
// that differs from what it reported last. Everything here runs under Conn.mu.
type stream struct {
	conn    *Conn
	to      backend.Watcher
	root    string
	mode    watch.Mode
	ended   bool
	known   map[string]tree.Node // with data only until the first state is out
	reading map[string]bool

	// call is waiting for the first state, and crawling counts the requests for it.
	call     *backend.Call
	crawling int
	zxid     int64
}

func (c *Conn) subscribe(call *backend.Call) {
	c.unwatch(call.Watcher)
	s := &stream{
		conn: c, to: call.Watcher, root: call.Op.Path, mode: call.Mode, call: call,
		known: map[string]tree.Node{}, reading: map[string]bool{},
	}
	c.streams[s.to] = s
	s.crawl(s.addWatch(), func(*backend.Call) {})
	s.visit(s.root)
}

func (s *stream) addWatch() backend.Request {
	return backend.Request{Opcode: proto.OpAddWatch, Mode: s.mode, Op: tree.Op{Path: s.root}, Watcher: s}
}

// renewStreams follows a one-shot watch. ZooKeeper 3.8 keeps one kind of watch for a
// path, the latest, so a stream's must be the latest.
func (c *Conn) renewStreams(path string) {
	for _, s := range c.streams {
		if s.root == path {
			c.request(s.addWatch(), nil)
		}
	}
}

// hidden reports whether a read has found nothing that the session may see.
func hidden(err error) bool { return errors.Is(err, tree.ErrNoNode) || errors.Is(err, tree.ErrNoAuth) }

// crawl makes one of the requests for the first state.
func (s *stream) crawl(req backend.Request, use func(*backend.Call)) {
	s.crawling++
	s.conn.request(req, func(reply *backend.Call) {
		switch s.zxid = max(s.zxid, reply.Zxid); {
		case s.ended:
			return
		case reply.Err != nil && !hidden(reply.Err), errors.Is(reply.Err, tree.ErrNoAuth) && req.Op.Path == s.root:
			s.end(reply.Err)
			return
		}
		use(reply)
		if s.crawling--; s.crawling == 0 {
			s.sendCurrent()
		}
	})
}

func (s *stream) visit(at string) {
	s.crawl(backend.Request{Opcode: proto.OpGetData, Op: tree.Op{Path: at}}, func(reply *backend.Call) {
		if s.compare(reply, 0); s.mode != watch.Recursive || reply.Stat.NumChildren == 0 {
			return
		}
		s.crawl(backend.Request{Opcode: proto.OpGetChildren2, Op: tree.Op{Path: at}}, func(listing *backend.Call) {
			for _, name := range listing.Children {
				s.visit(path.Join(at, name))
			}
		})
	})
}

func (s *stream) sendCurrent() {
	e := backend.Event{Kind: backend.Current, Node: tree.Node{Path: s.root}, Zxid: s.zxid}
	for _, at := range slices.Sorted(maps.Keys(s.known)) { // which puts parents first
		if node := s.known[at]; at == s.root {
			e.Node, e.Exists = node, true
		} else {
			e.Descendants = append(e.Descendants, node)
		}
		s.known[at] = tree.Node{Stat: s.known[at].Stat}
	}
	s.to.Notify(&e)
	s.call.Complete()
	s.call = nil
}

// Notify implements [backend.Watcher]. A read that is already on its way is answered
// after the event, so it shows the change too.
func (s *stream) Notify(e *backend.Event) {
	if e.Kind != backend.Change || s.ended || s.reading[e.Path] {
		return
	}
	s.reading[e.Path] = true
	zxid := e.Zxid
	s.conn.request(backend.Request{Opcode: proto.OpGetData, Op: tree.Op{Path: e.Path}}, func(reply *backend.Call) {
		switch delete(s.reading, reply.Op.Path); {
		case s.ended:
		case reply.Err != nil && !hidden(reply.Err):
			s.end(reply.Err)
			s.to.Notify(&backend.Event{Kind: backend.Gap})
		default:
			s.compare(reply, zxid)
		}
	})
}

// compare reports what a read shows to have changed. eventZxid is 0 if it is not known.
func (s *stream) compare(reply *backend.Call, eventZxid int64) {
	if errors.Is(reply.Err, tree.ErrNoAuth) {
		return
	}
	now := tree.Node{Path: reply.Op.Path, Data: reply.Data, Stat: reply.Stat}
	old, existed := s.known[now.Path]
	exists := reply.Err == nil
	tell := func(t watch.EventType, zxid int64, node tree.Node) {
		if s.call == nil {
			s.to.Notify(&backend.Event{Type: t, Node: node, Zxid: zxid, Exists: t != watch.Deleted, Merged: true})
		}
	}
	if existed && (!exists || old.Stat.Czxid != now.Stat.Czxid) {
		if existed = false; eventZxid == 0 {
			eventZxid = reply.Zxid
		}
		delete(s.known, now.Path)
		tell(watch.Deleted, eventZxid, tree.Node{Path: now.Path})
	}
	switch {
	case !exists:
		return
	case !existed:
		tell(watch.Created, now.Stat.Czxid, now)
	case old.Stat.Mzxid != now.Stat.Mzxid:
		tell(watch.DataChanged, now.Stat.Mzxid, now)
	}
	if s.mode == watch.Persistent && (existed && old.Stat.Pzxid != now.Stat.Pzxid || !existed && now.Stat.Cversion > 0) {
		tell(watch.ChildrenChanged, now.Stat.Pzxid, now)
	}
	if s.known[now.Path] = now; s.call == nil {
		s.known[now.Path] = tree.Node{Stat: now.Stat}
	}
}

func (s *stream) end(err error) {
	if s.ended = true; s.call != nil {
		s.call.Fail(err)
		s.call = nil
	}
}

// breakStreams makes each stream's watcher ask for the state again.
func (c *Conn) breakStreams(cause error) {
	for to, s := range c.streams {
		c.watches.RemoveAll(s)
		s.end(cause)
		to.Notify(&backend.Event{Kind: backend.Gap})
	}
	clear(c.streams)
}
