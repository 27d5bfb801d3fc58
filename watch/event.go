// Package watch keeps track of the watchers that are waiting for a path to change.
//
// A [Registry] follows ZooKeeper's rules for which change fires which watch. It only returns the watchers to
// notify, so it never blocks, and it knows nothing of the tree. Watches belong to one server and are not
// replicated.
//
// [Registry.Weight] and [Registry.WeightOf] are optional. They exist for a server that limits the memory that
// watches use. So are [Registry.Covers], [Registry.WatchedChildren], [Registry.Detach], [Registry.Sweep] and
// [Registry.Paths], which let a server with millions of nodes and watches hold its lock only briefly.
package watch

// EventType is a kind of change. The values are those of ZooKeeper's protocol.
type EventType int32

// The event types. ChildrenChanged is reported for the parent, after the child's Created or Deleted.
const (
	Created EventType = iota + 1
	Deleted
	DataChanged
	ChildrenChanged
)

// Mode is a kind of watch, or a set of them.
type Mode uint8

// The modes. The first three fire once.
const (
	// Data watches a node that exists, for new data or deletion.
	Data Mode = 1 << iota
	// Exists watches a node that is missing, for its creation.
	Exists
	// Children watches a node for a change of its children, or its deletion.
	Children
	// Persistent reports every event on one path, and stays in place when the node is deleted.
	Persistent
	// Recursive is like Persistent for a path and all its descendants, but does not report ChildrenChanged.
	Recursive

	// OneShot is the set of modes that fire once. Any is the set of all modes.
	OneShot = Data | Exists | Children
	Any     = OneShot | Persistent | Recursive
)

// fires returns the modes that an event of this type fires on the event's own path.
func (t EventType) fires() Mode {
	switch t {
	case Deleted:
		return Any
	case ChildrenChanged:
		return Children | Persistent
	default:
		return Any &^ Children
	}
}

// Node is the state of a znode that [Mode.Missed] needs.
type Node struct {
	Exists       bool
	Mzxid, Pzxid int64
}

// Missed reports whether a one-shot watch has missed an event, and returns the event's type. Its arguments are the
// znode's current state and the last zxid that the watcher has seen. A server uses it when a client restores its
// watches after reconnecting. For other modes, Missed reports false.
func (m Mode) Missed(now Node, since int64) (t EventType, missed bool) {
	switch {
	case m == Exists:
		return Created, now.Exists
	case m&OneShot == 0:
		return 0, false
	case !now.Exists:
		return Deleted, true
	case m == Data:
		return DataChanged, now.Mzxid > since
	default:
		return ChildrenChanged, now.Pzxid > since
	}
}
