// Package watch remembers who is waiting for a path to change.
//
// A [Registry] follows ZooKeeper's rules for which change fires which watch. It
// only names the watchers to tell, so it never blocks, and it knows nothing of
// the tree. Watches belong to one server and are not replicated.
package watch

// EventType is a kind of change. The values are those of ZooKeeper's protocol.
type EventType int32

// The event types. ChildrenChanged names the parent, and follows the child's own
// Created or Deleted.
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
	// Persistent reports every event of one path, and outlives the node.
	Persistent
	// Recursive reports every event but ChildrenChanged of a path and all below it.
	Recursive

	// OneShot is the set of modes that fire once, and Any the set of all.
	OneShot = Data | Exists | Children
	Any     = OneShot | Persistent | Recursive
)

// fires returns the modes on a path that its event fires.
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

// Node is what [Mode.Missed] needs to know of a znode.
type Node struct {
	Exists       bool
	Mzxid, Pzxid int64
}

// Missed returns the event that a one-shot watch is owed if it has seen nothing
// after the zxid since, given the node as it is now.
func (m Mode) Missed(now Node, since int64) (t EventType, owed bool) {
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
