package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
)

// notesInterval is how many ticks the progress of other disks may go unsaved.
const notesInterval = 100

// Notes are what a node remembers of the world outside its log. They are saved in the
// background, so no acknowledgement waits for them. Without them the protocol is as safe, but
// the node notices fewer of the operator's mistakes.
type Notes struct {
	// Cluster is the node's ensemble, or one that it heard of while it was empty.
	Cluster uint64
	// StartedBackup is a restored state that an ensemble has been heard to have started from.
	StartedBackup uint64
	// Repairable means that the ensemble has other voters, and that they answer a [RepairRequest].
	Repairable bool
	// YieldedTo is the last rival that has made the node stop serving, or 0.
	YieldedTo uint64
	// FormerVoters are the other voters of the ensemble that a directory was rescued from.
	FormerVoters []Address
	// Served is the disk id with which the node last had a leader.
	Served uint64
	Disks  []DiskProgress
	Listed []ListedPeer
}

// DiskProgress is the furthest that another voter's disk has been heard to get.
type DiskProgress struct {
	Voter
	Starts, Run uint64
	Promise     Promise
}

// A Promise sums up what a disk has acknowledged. It only ever grows.
type Promise struct {
	Accepted, Current uint32
	// Durable is zero while the epochs differ, since the log may be truncated then.
	Durable Zxid
}

func (p Promise) compare(q Promise) int {
	return cmp.Or(cmp.Compare(p.Accepted, q.Accepted), cmp.Compare(p.Current, q.Current), cmp.Compare(p.Durable, q.Durable))
}

// A ListedPeer is an entry of Config.Peers, as it was at the last start.
type ListedPeer struct {
	ID   int
	Addr string
	// Edited means that the operator wrote Addr when the recorded address was Overrides.
	// The entry beats that address, and no later one.
	Edited    bool
	Overrides string
}

// notebook holds the notes and whether they need saving.
type notebook struct {
	Notes
	changed bool
	urgent  bool
}

// ParseNotes returns empty notes if the stored ones cannot be read.
func ParseNotes(stored []byte) Notes {
	var notes Notes
	if err := new(msgpack.Codec).Decode(stored, &notes); err != nil {
		return Notes{}
	}
	return notes
}

// NotesDue reports whether the driver should save the notes now.
func (c *Core) NotesDue() bool { return c.notes.urgent }

// TakeNotes returns the notes to save, or nil if they have not changed.
func (c *Core) TakeNotes() []byte {
	n := &c.notes
	if !n.changed && !n.urgent {
		return nil
	}
	n.changed = false
	n.urgent = false
	return n.Encode()
}

// Encode returns the form that txnlog.Log.SaveNotes stores.
func (n *Notes) Encode() []byte { return new(msgpack.Codec).Append(nil, n) }

// NotesNotSaved reports that the notes from TakeNotes could not be saved. They are due again
// within a few seconds.
func (c *Core) NotesNotSaved() { c.notes.changed = true }

// flush makes any unsaved change due.
func (n *notebook) flush() { n.urgent = n.urgent || n.changed }

// note sets a field of the notes that is to be saved at once.
func note[T comparable](n *notebook, field *T, value T) {
	if *field != value {
		*field = value
		n.urgent = true
	}
}

func (c *Core) updateNotes() {
	n := &c.notes
	if c.clusterIsSettled() && !c.blockedByDamage() {
		m := c.history.settled()
		note(n, &n.Cluster, m.Cluster)
		note(n, &n.Repairable, m.InForce.Protocol >= 2 && len(m.Voters) > 1)
	}
	if c.delivery.link.ID != 0 {
		note(n, &n.Served, c.identity.Disk)
	}
}

// noteListings finds the entries of Peers that the operator has changed since the last start.
func (c *Core) noteListings() {
	n := &c.notes
	var listed []ListedPeer
	for _, id := range slices.Sorted(maps.Keys(c.Peers)) {
		i := slices.IndexFunc(n.Listed, func(l ListedPeer) bool { return l.ID == id && l.Addr == c.Peers[id] })
		if i >= 0 {
			listed = append(listed, n.Listed[i])
		} else {
			listed = append(listed, ListedPeer{ID: id, Addr: c.Peers[id], Edited: c.history.last != 0, Overrides: c.recordedAddr(id)})
		}
	}
	if !slices.Equal(listed, n.Listed) {
		n.Listed = listed
		n.urgent = true
	}
}

func (c *Core) promise() Promise {
	p := Promise{Accepted: c.epochs.Accepted, Current: c.epochs.Current}
	if p.Accepted == p.Current {
		p.Durable = c.history.durable
	}
	return p
}

// checkProgress notes how far a voter's disk has got, and reports false if the disk has
// been further before. That is the only way to notice a rollback below the file system.
func (c *Core) checkProgress(p *peer) bool {
	id := &p.profile.Identity
	if len(id.Runs) == 0 {
		return true
	}
	n := &c.notes
	now := DiskProgress{Voter: p.member(), Starts: id.Starts, Run: id.Runs[0], Promise: p.promise}
	i := slices.IndexFunc(n.Disks, func(d DiskProgress) bool { return d.ID == p.id })
	known := i >= 0 && n.Disks[i].Voter == now.Voter
	switch {
	case known && (!id.includesRun(n.Disks[i].Starts, n.Disks[i].Run) || p.promise.compare(n.Disks[i].Promise) < 0):
		return false
	case p.Unconfirmed: // it may be a clone, whose progress must not discredit its original
	case known:
		n.urgent = n.urgent || n.Disks[i].Starts != now.Starts
		n.changed = n.changed || n.Disks[i] != now
		n.Disks[i] = now
	case c.history.membership().counts(now.Voter):
		n.Disks = slices.DeleteFunc(n.Disks, func(d DiskProgress) bool { return d.ID == p.id })
		n.Disks = append(n.Disks, now)
		n.urgent = true
	}
	return true
}

// includesRun reports whether the disk's start with the given number was that run, or is
// too long ago to tell.
func (id *Identity) includesRun(start, run uint64) bool {
	if start > id.Starts {
		return false
	}
	ago := id.Starts - start
	return ago >= uint64(len(id.Runs)) || id.Runs[ago] == run
}
