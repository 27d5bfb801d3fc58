package core

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/txnlog"
)

// Damage does not erase promises. A node that knows its epochs and the end of its log keeps
// its disk id, votes, and follows a leader. It only cannot apply past the damage, so it does
// not stand for election until that is repaired.
//
// Damage to what the node has applied needs no peer: a new snapshot makes those files
// unnecessary. For the rest it asks each peer in turn, with or without a leader. Two logs that
// share a zxid are the same up to it, so any peer's records will do.
//
// A damaged record that no peer has may have committed. If a quorum lacks it, they elect a
// leader, which truncates it. Otherwise the ensemble waits, and loses nothing in silence.

// In ticks.
const (
	repairPatience   = 100 // for a peer's answer
	repairPause      = 4   // after every peer has been asked in vain
	snapshotInterval = 10  // between two requests to the driver for a snapshot
)

// repair is the state of this node's own repair.
type repair struct {
	txnlog.Damage
	// badSnapshot means that the newest snapshot could not be read for a peer.
	badSnapshot bool
	// wantedByPeer is a zxid at or above which a peer needs a snapshot.
	wantedByPeer Zxid
	snapshotAt   uint64 // the first tick for the next request for a snapshot
	// hearsay is the greatest commit point that came from a repair and not from a leader.
	hearsay Zxid

	requests uint64         // numbers them
	request  *RepairRequest // the one that awaits an answer, or whose answer is being stored
	asked    int            // the peer that was asked last
	nextAt   uint64         // the tick at which to give up on it, or to ask the next
	mends    []Fetch
}

// SetDamage reports what the log cannot read. The driver calls it whenever that may have changed.
func (c *Core) SetDamage(d txnlog.Damage) {
	switch had := c.repair.Cause != nil; {
	case !had && d.Cause != nil:
		c.notify(Damaged, c.ID, d.Cause.Error())
	case had && d.Cause == nil:
		c.notify(Repaired, c.ID, "")
	}
	c.repair.Damage = d
	c.repair.badSnapshot = c.repair.badSnapshot && d.Cause != nil
	c.settle()
}

// unreadableAfter returns the zxid past which damage keeps the state from being taken.
func (c *Core) unreadableAfter() (z Zxid, blocked bool) {
	h := &c.history
	if c.repair.NoState > h.applied {
		return h.applied, true
	}
	from := max(h.applied, h.snapshot)
	for _, gap := range c.repair.Gaps {
		if start := max(from, gap.After); start < min(gap.Upto, h.cacheBase) {
			return start, true
		}
	}
	return 0, false
}

func (c *Core) blockedByDamage() bool {
	_, blocked := c.unreadableAfter()
	return blocked
}

// readableAfter returns the zxid after which every record can be had from the log or the cache.
func (c *Core) readableAfter() Zxid {
	z := c.history.base
	for _, gap := range c.repair.Gaps {
		if gap.After < c.history.cacheBase {
			z = max(z, min(gap.Upto, c.history.cacheBase))
		}
	}
	return z
}

// inGap reports whether z lies among records that cannot be read, whose zxids are not all known.
func (c *Core) inGap(z Zxid) bool {
	return z <= c.history.last && slices.ContainsFunc(c.repair.Gaps, func(g txnlog.Gap) bool { return g.After < z && z <= g.Upto })
}

// snapshotDue reports whether a snapshot of the present state would repair something.
func (c *Core) snapshotDue() bool {
	r, h := &c.repair, &c.history
	if r.Cause == nil && r.wantedByPeer <= h.snapshot || c.ticks < r.snapshotAt || h.applied < max(h.snapshot, r.NoState, 1) {
		return false
	}
	covers := func(z Zxid) bool { return h.snapshot < z && z <= h.applied }
	return r.badSnapshot || r.Upto != 0 && r.Upto <= h.applied || covers(r.wantedByPeer) || covers(c.readableAfter())
}

// wanted returns what to ask the peers for, or nil.
func (c *Core) wanted() *RepairRequest {
	h := &c.history
	if c.repair.NoState > h.applied {
		return &RepairRequest{Upto: c.repair.NoState, Committed: true, SnapshotUpto: h.durable}
	}
	for _, gap := range c.repair.Gaps {
		if gap.Upto <= max(h.applied, h.snapshot) {
			continue
		}
		request := &RepairRequest{Records: true, After: gap.After, Upto: gap.Upto, Committed: gap.Upto <= h.committed}
		if c.blockedByDamage() {
			request.SnapshotUpto = h.durable
		}
		return request
	}
	return nil
}

// logIsBeingReplaced reports whether the damage that was last reported may be out of date.
func (c *Core) logIsBeingReplaced() bool {
	return c.storage.truncations > 0 || c.incoming.installing || c.follow != nil && c.follow.phase == transferring
}

func (c *Core) steerRepair() {
	r := &c.repair
	if r.request != nil && (c.ticks >= r.nextAt || c.reachablePeer(r.asked) == nil) {
		c.endRepairRequest()
	}
	if r.request != nil || c.ticks < r.nextAt || c.logIsBeingReplaced() || c.incoming.busy || len(c.incoming.queue) > 0 {
		return
	}
	request := c.wanted()
	if request == nil {
		return
	}
	i := slices.IndexFunc(c.peers, func(p *peer) bool {
		return p.id > r.asked && p.reachable() && p.Supports.Protocol >= 2 && p.Cluster != 0
	})
	if i < 0 {
		r.asked = 0
		r.nextAt = c.ticks + repairPause
		return
	}
	c.askForRepair(c.peers[i], *request)
}

func (c *Core) askForRepair(p *peer, request RepairRequest) {
	r := &c.repair
	r.requests++
	request.ID = r.requests
	r.request = &request
	r.asked = p.id
	r.nextAt = c.ticks + repairPatience
	p.send(0, new(request))
}

// endRepairRequest lets the next request go at once, and drops a half-received snapshot.
func (c *Core) endRepairRequest() {
	r := &c.repair
	if r.request != nil && r.request.Continue {
		c.incoming.queue = append(c.incoming.queue, Chunk{Abort: true})
	}
	r.request = nil
	r.nextAt = 0
}

func (c *Core) onRepairReply(p *peer, reply *RepairReply, records []Record) {
	r, h := &c.repair, &c.history
	if r.request == nil || r.request.ID != reply.ID || r.asked != p.id || r.request.answered {
		return
	}
	r.request.answered = true
	switch snap := reply.Snap; {
	case len(records) > 0 && r.request.Records && !r.request.Continue:
		c.mend(r.request, records)
	case snap != nil && r.request.Upto <= snap.Zxid && snap.Zxid <= h.durable && h.holds(snap.Zxid):
		c.learnCommitted(snap.Zxid)
		c.incoming.queue = append(c.incoming.queue, Chunk{Snap: *snap, First: !r.request.Continue, Repair: true, request: reply.ID})
		r.request.Continue = true
	default:
		c.endRepairRequest()
	}
}

// mend takes in what a peer's records tell of the history, and passes them on to the log.
func (c *Core) mend(request *RepairRequest, records []Record) {
	previous := request.After
	for _, record := range records {
		if !record.Zxid.Follows(previous) || record.Zxid > request.Upto {
			c.endRepairRequest()
			return
		}
		previous = record.Zxid
	}
	for _, record := range records {
		if err := c.history.fillIn(record); err != nil {
			c.halt(fmt.Errorf("repairing the log: %w", err))
			return
		}
	}
	c.repair.mends = append(c.repair.mends, Fetch{Kind: RepairRecords, After: request.After, Records: slices.Clone(records), request: request.ID})
}

// RecordsRepaired completes a fetch of the kind RepairRecords. The driver has called SetDamage first.
func (c *Core) RecordsRepaired(f Fetch) {
	if r := &c.repair; r.request != nil && r.request.ID == f.request {
		c.endRepairRequest()
		r.asked-- // a peer that has helped is asked again
	}
	c.settle()
}

// repairChunkDone asks for the next piece of a peer's snapshot, or adopts the whole.
func (c *Core) repairChunkDone(chunk Chunk) {
	r := &c.repair
	current := r.request != nil && r.request.ID == chunk.request
	switch {
	case chunk.Last:
		// The application must not see its state replaced while it has a link.
		if c.delivery.link.ID != 0 || c.lead != nil {
			c.leave("its state is being repaired from a snapshot")
		}
		c.history.adopt(chunk.Zxid, chunk.Membership)
		if current {
			c.endRepairRequest()
		}
	case current && c.peer(r.asked) != nil:
		next := *r.request
		next.answered = false
		c.askForRepair(c.peer(r.asked), next)
	}
}

// learnCommitted is for a record of this node's log that a peer knows to be committed.
func (c *Core) learnCommitted(z Zxid) {
	if z > c.history.committed {
		c.history.committed = z
		c.repair.hearsay = z
	}
}
