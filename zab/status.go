package zab

import (
	"fmt"
	"strings"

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
)

// Status describes a node as it sees itself.
type Status struct {
	ID     int
	Role   Role
	Leader int // 0 if none
	Epoch  uint32
	// Applied, Committed and Logged are how far the state machine, the ensemble
	// as far as this node knows, and this node's log have got.
	Applied, Committed, Logged txnlog.Zxid
	// Voter is false for an observer, and for a voter on a new disk until the
	// others have admitted it.
	Voter bool
	// Voters lists the ensemble's, and Missing those that this node does not hear.
	Voters, Missing []int
	// Followers and Observers count the nodes that are up to date with this leader.
	Followers, Observers int
	// Quorum is whether this node and those that it hears are a majority.
	Quorum bool
	// LastSync is how this node last caught up with a leader: "DIFF", "TRUNC",
	// "TRUNC+DIFF" or "SNAP". It is empty if it has not followed since it started.
	LastSync string
}

// Status describes the node. It needs no quorum.
func (r *Replicator) Status() Status {
	report := r.replica.Report()
	s := Status{
		ID: r.cfg.ID, Role: Following, Leader: report.Link.Leader, Epoch: report.Epoch,
		Applied: report.Applied, Committed: report.Committed, Logged: report.Last,
		Voters: r.cfg.voters(), Followers: report.Followers, Observers: report.Observers,
		Voter: report.Counted, Missing: report.Missing, Quorum: report.Quorum, LastSync: report.LastSync.String(),
	}
	switch {
	case s.Leader == 0:
		s.Role = Looking
	case s.Leader == s.ID:
		s.Role = Leading
	case r.cfg.Observer:
		s.Role = Observing
	}
	return s
}

// obstacle says why the node has no link.
func (r *Replicator) obstacle() string {
	report := r.replica.Report()
	var reasons []string
	for _, id := range report.Missing {
		reason := fmt.Sprintf("node %d at %q is missing", id, r.cfg.Peers[id])
		if err := r.mesh.Trouble(id); err != nil {
			reason += fmt.Sprintf(" (%v)", err)
		}
		reasons = append(reasons, reason)
	}
	switch blank := report.Membership.Zxid == 0; {
	case r.cfg.Observer:
	case report.Quarantined && blank:
		reasons = append(reasons, "this node's data was damaged, and only a leader among the others can repair it")
	case blank && len(report.Uncounted) > 0:
		reasons = append(reasons, fmt.Sprintf("this node is empty, and nodes %v hold data or have other Peers", report.Uncounted))
	case blank && len(report.Missing) > 0:
		reasons = append(reasons, "a first start needs every voter")
	case len(report.Uncounted) > 0:
		reasons = append(reasons, fmt.Sprintf("nodes %v have lost their data, and do not count until a majority admits them", report.Uncounted))
	}
	if len(reasons) == 0 {
		reasons = []string{"an election or a catch-up is under way"}
	}
	return fmt.Sprintf("node %d has no leader: %s", r.cfg.ID, strings.Join(reasons, "; "))
}
