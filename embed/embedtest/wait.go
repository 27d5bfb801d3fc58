package embedtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/zab"
)

// Leader waits for a leader and returns its id. One that has been cut off or paused
// does not count, even before it has noticed.
func (c *Cluster) Leader() (id int) {
	c.t.Helper()
	c.await("a leader", func() bool {
		id = c.leader()
		return id != 0
	})
	return id
}

// leader returns a node that a majority follows and can reach, or 0.
func (c *Cluster) leader() int {
	for _, candidate := range c.members {
		if !candidate.active() || candidate.node.Status().Role != zab.Leading {
			continue
		}
		backers, seats := 0, 0
		for _, n := range candidate.node.Members().Members {
			if !n.Observer {
				seats++
			}
		}
		for _, m := range c.inTouchWith(candidate) {
			if s := m.node.Status(); s.Leader == candidate.id && s.Voter {
				backers++
			}
		}
		if backers > seats/2 {
			return candidate.id
		}
	}
	return 0
}

func (m *member) active() bool { return m.node != nil && !m.paused && m.node.Err() == nil }

// inTouchWith includes the node itself.
func (c *Cluster) inTouchWith(center *member) (members []*member) {
	for _, m := range c.members {
		if m.active() && !c.blocked[route{m.id, center.id}] && !c.blocked[route{center.id, m.id}] {
			members = append(members, m)
		}
	}
	return members
}

// Settle waits until there is a leader, every node that can reach it has applied
// all that it had by then and is counted as the voter that it should be, and no
// client is suspended that Connect made on those nodes, or that Dial made and is not
// cut off.
func (c *Cluster) Settle() {
	c.t.Helper()
	var goal zab.Status
	c.await("the cluster to settle", func() bool {
		leader := c.leader()
		if leader == 0 {
			return false
		}
		if s := c.member(leader).node.Status(); s.Epoch != goal.Epoch {
			goal = s.Status
		}
		for _, m := range c.inTouchWith(c.member(leader)) {
			s := m.node.Status()
			if s.Leader != leader || s.Applied < goal.Logged || s.Voter != (c.peers[m.id] != "") || m.hasSuspendedClient() {
				return false
			}
		}
		return !slices.ContainsFunc(c.visitors, (*visitor).returning)
	})
}

func (m *member) hasSuspendedClient() bool {
	for _, session := range m.clients {
		if session.State() == client.Suspended {
			return true
		}
	}
	return false
}

func (c *Cluster) await(what string, done func() bool) {
	c.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 100 * time.Microsecond; !done(); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("embedtest: gave up waiting for %s after %v:%s", what, patience, c.describe())
		}
		time.Sleep(pause)
	}
}

func (c *Cluster) describe() string {
	var text strings.Builder
	for _, m := range c.members {
		switch fmt.Fprintf(&text, "\nnode %d: ", m.id); {
		case m.node == nil:
			text.WriteString("down")
		case m.paused:
			text.WriteString("paused")
		case m.node.Err() != nil:
			fmt.Fprintf(&text, "stopped: %v", m.node.Err())
		default:
			fmt.Fprintf(&text, "%+v", m.node.Status().Status)
		}
	}
	return text.String()
}
