package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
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
	reading map[string]sighting
	backlog int // the cost of those reads

	// call is waiting for the first state, and crawling is the cost of the requests for it.
	call      *backend.Call
	crawling  int
	unvisited []listing
	zxid      int64
}

// crawlWindow bounds the cost of a crawl's unanswered requests, which the client's own
// calls wait behind.
const crawlWindow = 2 << 20

var errFarBehind = fmt.Errorf("%w: the watch has fallen too far behind", backend.ErrConnectionLost)

// A listing is some of the children of dir, and never none.
type listing struct {
	dir   string
	names []string
}

func readCost(at string) int { return callOverhead + len(at) }

// subscribe keeps the call's share of the budget until the server answers, even if the
// caller gives up sooner.
func (c *Conn) subscribe(call *backend.Call, cost int64) {
	c.unwatch(call.Watcher)
	s := &stream{
		conn: c, to: call.Watcher, root: call.Op.Path, mode: call.Mode, call: call,
		known: map[string]tree.Node{}, reading: map[string]sighting{},
	}
	c.streams[s.to] = s
	addWatch := backend.Request{Opcode: zkops.OpAddWatch, Mode: s.mode, Op: tree.Op{Path: s.root}, Watcher: s}
	s.crawl(addWatch, func(*backend.Call) {}).cost = cost
	s.visit(s.root)
}

// hidden reports whether a read has found nothing that the session may see.
func hidden(err error) bool { return errors.Is(err, tree.ErrNoNode) || errors.Is(err, tree.ErrNoAuth) }

// crawl makes one of the requests for the first state.
func (s *stream) crawl(req backend.Request, use func(*backend.Call)) *entry {
	cost := readCost(req.Op.Path)
	s.crawling += cost
	return s.conn.request(req, func(reply *backend.Call) {
		switch s.zxid = max(s.zxid, reply.Zxid); {
		case s.ended:
			return
		case reply.Err != nil && !hidden(reply.Err), errors.Is(reply.Err, tree.ErrNoAuth) && req.Op.Path == s.root:
			s.end(reply.Err)
			return
		}
		use(reply)
		s.crawling -= cost
		if s.fillWindow(); s.crawling == 0 {
			s.sendCurrent()
		}
	})
}

func (s *stream) fillWindow() {
	for s.crawling < crawlWindow && len(s.unvisited) > 0 {
		last := len(s.unvisited) - 1
		l := &s.unvisited[last]
		s.visit(path.Join(l.dir, l.names[0]))
		if l.names = l.names[1:]; len(l.names) == 0 {
			s.unvisited = slices.Delete(s.unvisited, last, last+1)
		}
	}
}

func (s *stream) visit(at string) {
	s.crawl(backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: at}}, func(reply *backend.Call) {
		if s.compare(reply, sighting{}); s.mode != watch.Recursive || reply.Stat.NumChildren == 0 {
			return
		}
		s.crawl(backend.Request{Opcode: zkops.OpGetChildren2, Op: tree.Op{Path: at}}, func(reply *backend.Call) {
			if len(reply.Children) > 0 {
				s.unvisited = append(s.unvisited, listing{at, reply.Children})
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

// A sighting is what the events have said of a node since its read was sent.
type sighting struct {
	deleted   bool
	deletedAt int64 // 0 if the server does not say
}

// Notify implements [backend.Watcher]. A read that is already on its way is answered
// after the event, so it shows the change too.
func (s *stream) Notify(e *backend.Event) {
	if e.Kind != backend.Change || s.ended {
		return
	}
	seen, reading := s.reading[e.Path]
	if e.Type == watch.Deleted && !seen.deleted {
		seen = sighting{true, e.Zxid}
	}
	switch s.reading[e.Path] = seen; {
	case reading:
	case s.backlog >= budget:
		s.giveUp(errFarBehind)
	default:
		s.backlog += readCost(e.Path)
		s.conn.request(backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: e.Path}}, s.reread)
	}
}

func (s *stream) reread(reply *backend.Call) {
	seen := s.reading[reply.Op.Path]
	s.backlog -= readCost(reply.Op.Path)
	switch delete(s.reading, reply.Op.Path); {
	case s.ended:
	case reply.Err != nil && !hidden(reply.Err):
		s.giveUp(reply.Err)
	default:
		s.compare(reply, seen)
	}
}

// compare reports what a read shows to have changed.
func (s *stream) compare(reply *backend.Call, seen sighting) {
	if errors.Is(reply.Err, tree.ErrNoAuth) && !seen.deleted {
		return
	}
	now := tree.Node{Path: reply.Op.Path, Data: reply.Data, Stat: reply.Stat}
	old, existed := s.known[now.Path]
	exists := reply.Err == nil
	if existed && (!exists || old.Stat.Czxid != now.Stat.Czxid) {
		existed = false
		delete(s.known, now.Path)
		s.tell(watch.Deleted, cmp.Or(seen.deletedAt, reply.Zxid), tree.Node{Path: now.Path})
	}
	switch {
	case !exists:
		return
	case !existed:
		s.tell(watch.Created, now.Stat.Czxid, now)
		old.Stat.Pzxid = now.Stat.Czxid
	case old.Stat.Mzxid != now.Stat.Mzxid:
		s.tell(watch.DataChanged, now.Stat.Mzxid, now)
	}
	if s.mode == watch.Persistent && old.Stat.Pzxid != now.Stat.Pzxid {
		s.tell(watch.ChildrenChanged, now.Stat.Pzxid, now)
	}
	if s.known[now.Path] = now; s.call == nil {
		s.known[now.Path] = tree.Node{Stat: now.Stat}
	}
}

// tell is silent until the first state is out, which will show the change instead.
func (s *stream) tell(t watch.EventType, zxid int64, node tree.Node) {
	if s.call == nil {
		s.to.Notify(&backend.Event{Type: t, Node: node, Zxid: zxid, Exists: t != watch.Deleted, Merged: true})
	}
}

func (s *stream) end(err error) {
	if s.ended = true; s.call != nil {
		s.call.Fail(err)
		s.call = nil
	}
}

// giveUp makes the watcher ask for the state again.
func (s *stream) giveUp(cause error) {
	s.end(cause)
	s.to.Notify(&backend.Event{Kind: backend.Gap})
}

func (c *Conn) breakStreams(cause error) {
	for to, s := range c.streams {
		s.giveUp(cause)
		c.unwatch(to)
	}
}
