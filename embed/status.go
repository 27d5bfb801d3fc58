package embed

import (
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// Status describes a node as it sees itself.
type Status struct {
	zab.Status
	// Znodes and Sessions count those of the ensemble, and Watches those of this node.
	Znodes, Sessions, Watches int
}

// Status describes the node. It needs no quorum.
func (n *Node) Status() Status {
	counts := n.pipeline.Store().Counts()
	return Status{n.replicator.Status(), counts.Znodes, counts.Sessions, counts.Watches}
}

// Lag returns how many writes one of s.Nodes has yet to apply, which is not known of
// an unreachable one. Another node's figure is as old as its last heartbeat, and of a
// node in an earlier epoch only the present epoch's writes are counted.
func (s Status) Lag(node zab.NodeStatus) (writes int64, known bool) {
	if node.Role == zab.Unreachable {
		return 0, false
	}
	newest := newestCommit(s.Status)
	if node.Applied.Epoch() < newest.Epoch() {
		return int64(newest.Counter()), true
	}
	return int64(newest - node.Applied), true
}

// newestCommit also counts what others have applied, since this node may be behind.
func newestCommit(s zab.Status) txnlog.Zxid {
	newest := s.Committed
	for _, n := range s.Nodes {
		newest = max(newest, n.Applied)
	}
	return newest
}
