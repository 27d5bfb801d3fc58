package sim

import (
	"cmp"
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
)

// membershipAt returns the last membership in a history.
func (t *truth) membershipAt(z zxid) *core.Membership {
	for z != 0 {
		e := t.epoch(z.Epoch())
		for _, m := range slices.Backward(e.memberships) {
			if m.Zxid <= z {
				return m
			}
		}
		z = e.initial
	}
	return &core.Membership{}
}

func (t *truth) commitMembership(m *core.Membership) {
	old := t.membership
	t.membership = *m
	if old.Zxid == 0 {
		return
	}
	if m.Cluster != old.Cluster {
		t.checkRegrouping(m, &old)
	} else if m.InForce.Machine > old.InForce.Machine {
		t.checkSupported(m)
	}
	for _, v := range m.Voters {
		n := t.nodes[v.ID-1]
		usurper := slices.ContainsFunc(t.strays(), func(s *node) bool { return s.disk.id == v.Disk && !s.disk.renewing })
		if usurper && !n.seatAtRisk && v.Disk != n.disk.id {
			t.failf(16, "a second node with the id %d has taken its seat", v.ID)
		}
	}
}

func (t *truth) checkRegrouping(m, old *core.Membership) {
	if !t.mayRegroup || m.Lineage.Parent != old.Cluster {
		t.failf(16, "cluster %x replaces %x, though the operator has not moved it", m.Cluster, old.Cluster)
	}
	if m.Zxid.Epoch() < m.Lineage.Fork.Epoch()+core.EpochMargin {
		t.failf(16, "copies that end at %v go on at %v, which their originals might have reached", m.Lineage.Fork, m.Zxid)
	}
}

func (t *truth) checkSupported(m *core.Membership) {
	for _, seat := range m.Members {
		if n := t.nodes[seat.ID-1]; n.machineVersion < m.InForce.Machine && !n.seatAtRisk {
			t.failf(18, "version %d is put in force, and node %d supports only %d", m.InForce.Machine, n.id, n.machineVersion)
		}
	}
}

// holders counts the disks that hold z, of those that the committed membership
// names. Whatever membership the leader has logged since, it needs a quorum of them.
func (t *truth) holders(z zxid) (count, of int) {
	if t.membership.Zxid == 0 {
		for _, n := range t.nodes[:t.plan.voters] {
			if t.holds(n.disk.last, z) || slices.ContainsFunc(n.disk.former, func(d lostDisk) bool { return t.holds(d.last, z) }) {
				count++
			}
		}
		return count, t.plan.voters
	}
	voters := t.membership.Voters
	if m := t.membershipAt(z); m.Cluster != t.membership.Cluster {
		voters = m.Voters // all of the old voters have agreed to these
	}
	for _, v := range voters {
		if slices.ContainsFunc(t.machines, func(n *node) bool { return n.id == v.ID && !n.outsider && n.disk.hasHeld(v.Disk, z) }) {
			count++
		}
	}
	return count, len(voters)
}

// hasHeld reports whether the node stored z under a disk id. While the voters regroup, a copy
// stands for its original.
func (d *disk) hasHeld(id uint64, z zxid) bool {
	t := &d.node.truth
	current := d.id == id || d.node.mayRegroup && slices.ContainsFunc(d.former, func(f lostDisk) bool { return f.id == id && f.renewed })
	return current && t.holds(d.last, z) || slices.ContainsFunc(d.former, func(f lostDisk) bool { return f.id == id && t.holds(f.last, z) })
}

// checkElectable fails if a disk lacks a committed record and could pass discovery, whether or
// not any election would choose it. That finds a fault long before it loses data.
func (t *truth) checkElectable() {
	for _, n := range t.machines {
		d := n.disk
		if n.outsider || t.holds(d.last, t.committed) {
			continue
		}
		if t.membershipAt(d.last).IsQuorum(func(v core.Voter) bool { return t.couldVoteFor(v, d.promises) }) {
			t.failf(17, "node %d holds %+v, lacks the committed %v, and could be elected", n.id, d.promises, t.committed)
		}
	}
}

// couldVoteFor reports whether some disk with a voter's id is not ahead of a candidate. It leaves
// out those whose id is yet to change, and those that only the peers can tell from the true one.
func (t *truth) couldVoteFor(v core.Voter, candidate promises) bool {
	return slices.ContainsFunc(t.machines, func(n *node) bool {
		d := n.disk
		counts := d.id == v.Disk && v.Disk != 0 && !d.suspect && (!d.renewing || n.process != nil)
		return counts && cmp.Or(cmp.Compare(d.Current, candidate.Current), cmp.Compare(d.last, candidate.last)) <= 0
	})
}
