package core

import (
	"cmp"
	"slices"
)

// A disk can be rolled back below the file system, for example by restoring the snapshot of a virtual machine. The
// node cannot detect that by itself, but its peers can. Each heartbeat says how far the sender's disk has got, and
// each node keeps the furthest progress of every other voter in its notes. If a disk reports less than it did
// before, the node ignores that peer and tells it so in Heartbeat.RolledBackDisk. The peer then takes a new disk
// id.

// DiskProgress is the furthest progress that another voter's disk has reported. Starts is its Identity.Starts, and
// Run is the Config.Run of that start.
type DiskProgress struct {
	Voter
	Starts, Run uint64
	Promise     Promise
}

// A Promise summarises what a disk has promised and acknowledged. It never decreases, unless the disk is rolled
// back.
type Promise struct {
	Accepted, Current uint32
	// Durable is the last zxid on the disk. It is zero while the two epochs differ, because the node is then
	// synchronising with a new leader, which may truncate its log.
	Durable Zxid
}

func (p Promise) compare(q Promise) int {
	return cmp.Or(
		cmp.Compare(p.Accepted, q.Accepted),
		cmp.Compare(p.Current, q.Current),
		cmp.Compare(p.Durable, q.Durable),
	)
}

func (c *Core) promise() Promise {
	p := Promise{Accepted: c.epochs.Accepted, Current: c.epochs.Current}
	if p.Accepted == p.Current {
		p.Durable = c.history.durable
	}
	return p
}

// checkDiskProgress returns false if a peer's disk reports less progress than it once did. Otherwise it records the
// disk's progress in the notes.
func (c *Core) checkDiskProgress(p *peer) bool {
	id := &p.profile.Identity
	if len(id.Runs) == 0 { // a node of protocol 1 sends no identity
		return true
	}
	n := &c.notes
	now := DiskProgress{Voter: p.voter(), Starts: id.Starts, Run: id.Runs[0], Promise: p.promise}
	i := slices.IndexFunc(n.Disks, func(d DiskProgress) bool { return d.ID == p.id })
	known := i >= 0 && n.Disks[i].Voter == now.Voter
	if known {
		before := &n.Disks[i]
		if !id.includesRun(before.Starts, before.Run) || p.promise.compare(before.Promise) < 0 {
			return false
		}
	}
	// An unconfirmed peer may be a clone. Recording its progress would make the original look rolled back.
	if p.Unconfirmed {
		return true
	}
	if known {
		n.due = n.due || n.Disks[i].Starts != now.Starts
		n.changed = n.changed || n.Disks[i] != now
		n.Disks[i] = now
	} else if c.history.membership().isActiveVoter(now.Voter) {
		n.Disks = slices.DeleteFunc(n.Disks, func(d DiskProgress) bool { return d.ID == p.id })
		n.Disks = append(n.Disks, now)
		n.due = true
	}
	return true
}

// includesRun reports whether the disk's start with the given number had the given Config.Run. It also returns
// true if that start is too old to be in Runs. Comparing the number of starts would not be enough, since a
// rolled-back disk can reach the same count again.
func (id *Identity) includesRun(start, run uint64) bool {
	if start > id.Starts {
		return false
	}
	ago := id.Starts - start
	return ago >= uint64(len(id.Runs)) || id.Runs[ago] == run
}
