package core

import (
	"fmt"

	"github.com/zooid/zooid/txnlog"
)

// Synchronisation makes a learner's log a prefix of the leader's. From then on
// one cursor feeds it, so catching up and broadcast are the same thing.

// SyncMode is how a learner was brought in line.
type SyncMode uint8

// The modes.
const (
	NoSync    SyncMode = iota
	Diff               // it lacked some records, or none
	TruncDiff          // it had records that never committed, and lacked others
	Trunc              // it only had records that never committed
	Snapshot           // it lacked too many records, or some that the leader no longer has
)

func (m SyncMode) String() string {
	switch m {
	case Diff:
		return "DIFF"
	case TruncDiff:
		return "TRUNC+DIFF"
	case Trunc:
		return "TRUNC"
	case Snapshot:
		return "SNAP"
	}
	return ""
}

func (c *Core) steerSync() {
	lead, h := c.lead, &c.history
	if !lead.established && c.quorumIn(synced) {
		lead.established, h.committed = true, h.last
		lead.serveAt = h.last
	}
	if lead.established && lead.founding != nil && h.applied >= lead.serveAt {
		c.proposeFounding()
		lead.serveAt = h.last
	}
	if lead.established && lead.founding == nil && c.delivery.link.ID == 0 && h.applied >= lead.serveAt {
		c.openLink(c.ID)
		c.notify(StartedLeading, c.ID, "a majority has elected it")
	}
	open := c.delivery.link.ID != 0
	for l := range c.learners {
		switch {
		case l.phase == promised && (open || c.electorate().seats(l.who.ID)):
			c.startSync(l)
		case l.phase == synced && open:
			l.phase = serving
			l.send(&UpToDate{Commit: h.committed})
		}
	}
}

func (c *Core) startSync(l *learner) {
	h, theirs := &c.history, l.position.Last
	readable := c.readableAfter()
	// An empty learner must not pass through the history of a parent ensemble, or it would take
	// itself for a member of that one.
	if fork := h.membership().Lineage.Fork; theirs == 0 && fork != 0 && c.lead.founding == nil {
		readable = max(readable, fork+1)
		c.repair.wantedByPeer = max(c.repair.wantedByPeer, fork+1)
	}
	// A whole interval between snapshots is more to send than the state itself.
	if theirs < max(readable, h.priorSnapshot) {
		// Otherwise the learner waits for a snapshot that is about to be taken.
		if h.snapshot >= readable && !c.repair.badSnapshot {
			c.startTransfer(l)
		}
		return
	}
	// Records of an epoch exist only once it was established, and every later
	// leader holds its initial history. So the learner holds common too.
	switch common := h.floor(theirs); common {
	case theirs:
		c.sendNewLeader(l, Diff, common)
	case h.last:
		c.sendNewLeader(l, Trunc, common)
	default:
		c.sendNewLeader(l, TruncDiff, common)
	}
}

func (c *Core) sendNewLeader(l *learner, mode SyncMode, common Zxid) {
	l.phase, l.cursor = syncing, cursor{sent: common, acked: common}
	l.send(&NewLeader{Mode: mode, Common: common, Last: c.horizon(l)})
}

func (c *Core) onNewLeader(m *NewLeader) {
	f, h := c.follow, &c.history
	if !c.expect(f.phase == promised) {
		return
	}
	if m.Common < c.repair.hearsay {
		c.stopFollowing("a later leader has committed what this one lacks")
		return
	}
	if m.Common < h.committed || !c.canCommit(m.Common) {
		c.halt(fmt.Errorf("leader %d continues from %v, but this node's log ends at %v and is committed up to %v: "+
			"the others have lost writes that this directory has, so keep it, and to get them back stop the others and rescue from it",
			f.leader.id, m.Common, h.last, h.committed))
		return
	}
	if m.Common < h.last {
		c.truncate(m.Common)
	}
	f.phase, f.target, c.lastSync = syncing, m.Last, m.Mode
	c.adoptEpochOnceCaughtUp()
}

// adoptEpochOnceCaughtUp queues the epoch behind the history that it vouches
// for. The other way round, a crash between them would let this node win an
// election without that history.
func (c *Core) adoptEpochOnceCaughtUp() {
	if f := c.follow; f.phase == syncing && c.history.last >= f.target {
		f.phase = synced
		if c.epochs.Current != f.epoch {
			c.saveEpochs(txnlog.Epochs{Accepted: f.epoch, Current: f.epoch})
		}
	}
}

func (c *Core) onUpToDate(m *UpToDate) {
	if f := c.follow; c.expect(f.phase == synced) {
		f.phase, f.serveAt = serving, m.Commit
	}
}
