package zab

import (
	"fmt"
	"strings"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// Role is what a node is doing.
type Role string

// The roles.
const (
	Looking   Role = "looking" // for a leader, or catching up with one
	Leading   Role = "leading"
	Following Role = "following"
	Observing Role = "observing"
	// Unreachable is said only of other nodes.
	Unreachable Role = "unreachable"
)

// Status describes a node as it sees itself.
type Status struct {
	ID     int
	Role   Role
	Leader int // 0 if none
	Epoch  uint32
	// Applied, Committed and Logged are how far the state machine, the ensemble
	// as far as this node knows, and this node's log have got. To compare one with an int64
	// zxid from a Stat, an Event or a fencing token, convert that with txnlog.Zxid(n).
	Applied, Committed, Logged txnlog.Zxid
	// Voter is false for an observer, and for a voter on a new or copied disk until the
	// others have admitted it.
	Voter bool
	// Missing lists the voters that this node does not hear.
	Missing []int
	// Nodes lists this one, the members, and any other that it hears, by id.
	Nodes []NodeStatus
	// Quorum is whether this node and those that it hears are a majority.
	Quorum bool
	// Changing is whether a change of the voters, or of a voter's disk, is under way.
	Changing bool
	// Damaged is whether this node has found damage in its files that it has yet to repair.
	Damaged bool
	// Version is that of the protocol in force, and MachineVersion that of the state machine's
	// rules. Both rise once every member supports more.
	Version, MachineVersion int
	// LastSync is how this node last caught up with a leader: "DIFF", "TRUNC",
	// "TRUNC+DIFF" or "SNAP". It is empty if it has not followed since it started.
	LastSync string
}

// NodeStatus is what one node knows of another, from its heartbeats.
type NodeStatus struct {
	ID   int
	Addr string // empty for one that is not dialled
	Role Role
	// Seated reports whether the node is configured as a voter, and Voter whether its vote counts now.
	Seated, Voter bool
	Applied       txnlog.Zxid
}

// Status describes the node. It needs no quorum.
func (r *Replicator) Status() Status {
	report := r.replica.Report()
	inForce := report.CommittedMembership.InForce.OrFirst()
	s := Status{
		ID: r.cfg.ID, Leader: report.Link.Leader, Epoch: report.Epoch, Applied: report.Applied, Committed: report.Committed, Logged: report.Last,
		Voter: report.Active, Quorum: report.Quorum, LastSync: report.LastSync.String(),
		Changing: changing(&report), Damaged: report.Damaged, Version: inForce.Protocol, MachineVersion: inForce.Machine,
	}
	for _, n := range report.Nodes {
		s.Nodes = append(s.Nodes, NodeStatus{n.ID, r.mesh.Addr(n.ID), roleOf(n), n.Configured, n.Active, n.Applied})
		if n.ID == s.ID {
			s.Role = roleOf(n)
		} else if n.Configured && !n.Heard {
			s.Missing = append(s.Missing, n.ID)
		}
	}
	return s
}

func roleOf(n core.NodeReport) Role {
	switch {
	case !n.Heard:
		return Unreachable
	case n.Leader == 0:
		return Looking
	case n.Leader == n.ID:
		return Leading
	case n.Configured:
		return Following
	default:
		return Observing
	}
}

func changing(report *core.Report) bool {
	return report.Membership.Outgoing != nil || report.Membership.Zxid != report.CommittedMembership.Zxid
}

// obstacle says why the node has no link.
func (r *Replicator) obstacle() string {
	report := r.replica.Report()
	reasons := report.Obstacles
	if err := r.mesh.LastError(r.cfg.ID); err != nil {
		reasons = append(reasons, err.Error())
	}
	for _, n := range report.Nodes {
		if !n.Configured || n.Heard {
			continue
		}
		reason := fmt.Sprintf("node %d at %q is missing", n.ID, r.mesh.Addr(n.ID))
		if err := r.mesh.LastError(n.ID); err != nil {
			reason += fmt.Sprintf(" (%v)", err)
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		reasons = []string{"an election or a catch-up is under way"}
	}
	return fmt.Sprintf("node %d has no leader: %s", r.cfg.ID, strings.Join(reasons, "; "))
}
