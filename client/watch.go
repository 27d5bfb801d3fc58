package client

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A WatchOption configures [Client.Watch].
type WatchOption uint8

// Recursive watches a whole subtree. Its events name the node that changed, and none
// is a NodeChildrenChanged. Nodes that the session may not read are left out. Over
// the network, so are the nodes below them, until they change.
const Recursive WatchOption = 1

const (
	// maxBacklog is how many bytes of events a Watch holds for a slow loop.
	maxBacklog    = 16 << 20
	eventOverhead = 256
)

// Watch follows a node, which need not exist. It yields a [Current] event with the
// present state, and then each change, in order, with its data.
//
// Nothing is lost in silence. If the session is suspended it yields [Stale]. After
// that, after a new connection, after the node has caught up by a snapshot, or if the
// watch falls 16 MiB behind, it yields Current again, with Gap set. ACLs are the
// exception: as in ZooKeeper, a change to a node that the session may not read at that
// moment is left out, and gaining or losing the permission is no event.
//
// Over the network, changes may merge: see [Event.Merged]. A recursive Current is then
// read node by node, and the events after it make up for any that changed meanwhile.
//
// An error is the last thing that it yields: ctx or the session has ended, or the
// path is bad or may not be read.
func (c *Client) Watch(ctx context.Context, path string, opts ...WatchOption) iter.Seq2[Event, error] {
	req := backend.Request{Opcode: zkops.OpAddWatch, Mode: watch.Persistent, WantCurrent: true, Op: tree.Op{Path: path}}
	refusal := tree.ValidatePath(path)
	for _, opt := range opts {
		if opt == Recursive {
			req.Mode = watch.Recursive
		} else {
			refusal = errUnknownOption
		}
	}
	return func(yield func(Event, error) bool) {
		if refusal != nil {
			yield(Event{}, failure(&req, refusal))
			return
		}
		s := &stream{client: c, request: req, inbox: newMailbox[notice](), broken: true}
		s.request.Watcher = s
		defer c.conn.Unwatch(s)
		defer c.observe(s)()
		for {
			if e, err := s.next(ctx); !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// A stream is one run of Watch.
type stream struct {
	client  *Client
	request backend.Request
	inbox   *mailbox[notice]
	root    backend.Event // the watched node as last yielded
	started bool

	mu      sync.Mutex
	backlog int
	// broken means that changes are dropped until the next Current.
	broken bool
	state  State
}

// A notice is an event, or else the session's state: if that is live, the watch
// must be set again.
type notice struct {
	event *backend.Event
	state State
	cause error
}

func cost(e *backend.Event) int { return eventOverhead + len(e.Path) + e.Data.Len() }

func (s *stream) stateChanged(state State, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.broken = state, true
	s.inbox.putState(notice{state: state, cause: cause}, func(n notice) State { return n.state })
}

func (s *stream) Notify(e *backend.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case e.Kind == backend.End || !s.state.Live(): // stateChanged tells of it
	case e.Kind == backend.Current, e.Kind == backend.Change && !s.broken && s.backlog < maxBacklog:
		kept := *e
		s.broken, s.backlog = false, s.backlog+cost(e)
		s.inbox.put(notice{event: &kept})
	case !s.broken:
		// The backlog is dropped too, so that the loop gets to the present sooner.
		s.broken, s.backlog = true, 0
		s.inbox.discard()
		s.inbox.put(notice{state: s.state})
	}
}

func (s *stream) next(ctx context.Context) (Event, error) {
	for {
		n, ok := s.inbox.take(ctx)
		switch {
		case !ok:
			return Event{}, failure(&s.request, ctx.Err())
		case n.event != nil:
			return s.unpack(n.event), nil
		case n.state.Final():
			return Event{}, failure(&s.request, n.cause)
		case n.state.Live():
			if err := s.subscribe(ctx); err != nil {
				return Event{}, err
			}
		case s.started:
			return fullEvent(Stale, &s.root), nil
		}
	}
}

// subscribe asks for a Current, unless one has come since it was needed. A session
// that is over says so through the inbox.
func (s *stream) subscribe(ctx context.Context) error {
	for s.needsCurrent() {
		switch _, err := ask(ctx, s.client, &s.request, noResult); {
		case errors.Is(err, ErrConnectionLost):
		case errors.Is(err, ErrSuspended): // a change of state will follow
			return nil
		default:
			return err
		}
	}
	return nil
}

func (s *stream) needsCurrent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken && s.state.Live()
}

func (s *stream) unpack(e *backend.Event) Event {
	s.mu.Lock()
	s.backlog = max(s.backlog-cost(e), 0)
	s.mu.Unlock()
	if e.Path == s.request.Op.Path {
		s.root = *e
		s.root.Descendants = nil
	}
	if e.Kind == backend.Change {
		return fullEvent(EventType(e.Type), e)
	}
	event := fullEvent(Current, e)
	event.Gap, s.started = s.started, true
	return event
}
