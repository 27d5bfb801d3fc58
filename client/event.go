package client

import (
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// EventType is a kind of [Event].
type EventType int32

// The changes of a node.
const (
	NodeCreated         = EventType(watch.Created)
	NodeDeleted         = EventType(watch.Deleted)
	NodeDataChanged     = EventType(watch.DataChanged)
	NodeChildrenChanged = EventType(watch.ChildrenChanged)
)

// The other events.
const (
	// Current gives [Client.Watch] the whole state, which replaces what it had.
	Current EventType = iota + NodeChildrenChanged + 1
	// Stale tells [Client.Watch] that the session is suspended, so changes may be
	// going unseen. It repeats the watched node as last seen. A Current follows if
	// the session resumes.
	Stale
	// StateChanged tells the default watcher of the session's new State.
	StateChanged
)

func (t EventType) String() string {
	if t < NodeCreated || t > StateChanged {
		return "unknown"
	}
	return [...]string{"created", "deleted", "data changed", "children changed", "current", "stale", "state changed"}[t-NodeCreated]
}

// An Event tells of a change. One-shot watches get only Type, Path and Zxid, as in
// ZooKeeper.
type Event struct {
	Type EventType
	Path string
	// Zxid is that of the change, or of the state that a Current gives.
	Zxid int64

	// Exists, Data and Stat describe the node at Path just after the change.
	Exists bool
	Data   []byte
	Stat   tree.Stat
	// Merged is set over the network, where an event brings no data and the node is
	// read after it. It may then show later changes too, which get no event of their
	// own, and a node that came and went may get none at all.
	Merged bool
	// Descendants completes the Current of a [Recursive] watch, parents first.
	Descendants []Node
	// Gap marks a Current that follows changes that were not reported.
	Gap bool

	// State is set for StateChanged.
	State State
}

func bareEvent(e *backend.Event) Event {
	return Event{Type: EventType(e.Type), Path: e.Path, Zxid: e.Zxid}
}

// fullEvent copies the data, which until now was the tree's own.
func fullEvent(t EventType, e *backend.Event) Event {
	event := Event{Type: t, Path: e.Path, Zxid: e.Zxid, Exists: e.Exists, Merged: e.Merged, Data: e.Data.Bytes(), Stat: e.Stat}
	event.Descendants = slices.Grow(event.Descendants, len(e.Descendants))
	for _, n := range e.Descendants {
		event.Descendants = append(event.Descendants, Node{n.Path, n.Data.Bytes(), n.Stat})
	}
	return event
}
