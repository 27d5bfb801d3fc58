package zab

import "fmt"

// A Resource is something that a node can run out of.
type Resource string

// The resources.
const (
	Memory Resource = "memory"
	Disk   Resource = "disk"
)

// A StateLimit is the size of the largest state that every voter has room for. The zero value means that no limit is
// known.
type StateLimit struct {
	Bytes int64
	// Node is the voter with the least room, and Resource is what that voter would run out of.
	Node     int
	Resource Resource
}

// String describes the limit, as in "1048576 bytes, set by the disk of node 2".
func (l StateLimit) String() string {
	if l.Bytes == 0 {
		return "no limit"
	}
	return fmt.Sprintf("%d bytes, set by the %s of node %d", l.Bytes, l.Resource, l.Node)
}

// StateLimit returns how large the state may grow. Each node measures its disk, allowing for snapshots and the log,
// and is told of its memory by [Replicator.SetMemoryCapacity]. The nodes exchange these figures in their heartbeats.
//
// The Replicator does not enforce the limit. The application should stop proposing records that grow the state. It
// must not consult the limit when it applies a record, because two nodes may see different values.
func (r *Replicator) StateLimit() StateLimit {
	limit := r.replica.StateLimit()
	switch {
	case limit.Bytes == 0:
		return StateLimit{}
	case limit.Disk:
		return StateLimit{Bytes: limit.Bytes, Node: limit.Node, Resource: Disk}
	default:
		return StateLimit{Bytes: limit.Bytes, Node: limit.Node, Resource: Memory}
	}
}

// SetMemoryCapacity sets the size of the largest state that this node's memory can hold, as [Config].StateSize
// measures it. Zero, the initial value, means no limit.
func (r *Replicator) SetMemoryCapacity(bytes int64) { r.replica.SetMemoryCapacity(max(bytes, 0)) }
