package core

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/txnlog"
)

// A node whose log or snapshot is damaged still knows its promises, as long as it knows its epochs and the last
// zxid of its log. So it keeps its disk id, votes, and follows a leader. It cannot apply records beyond the
// damage, and so it does not stand for election until the damage is repaired.
//
// If the node has already applied the damaged records, it needs no peer: it takes a new snapshot, which makes the
// damaged files unnecessary. Otherwise it asks each peer in turn for the records or for a snapshot, whether or not
// there is a leader. Any peer can help, because two logs that contain the same zxid are identical up to that zxid.
//
// A damaged record that no reachable peer has may still have committed, so the node never drops it on its own. If
// a quorum lacks the record, it did not commit. That quorum elects a leader, which truncates the record. Otherwise
// the ensemble waits, instead of silently losing a write.

// The timing of a repair, in ticks.
const (
	repairTimeout    = 100 // how long to wait for a peer's reply
	repairPause      = 4   // the pause before starting again, after no peer could help
	snapshotInterval = 10  // the least time between two requests to the driver for a snapshot
)

// repair is the state of the repair of this node's own data.
type repair struct {
	txnlog.Damage
	// badSnapshot means that the newest snapshot turned out to be damaged when it was read for a peer.
	badSnapshot bool
	// wantedByPeer is the lowest zxid at which a snapshot would help a peer that is waiting for one. If the newest
	// snapshot is older, snapshotDue asks the driver for another.
	wantedByPeer Zxid
	snapshotAt   uint64 // the first tick at which the driver may be asked for another snapshot
	// committedByRepair is the greatest commit point that was learnt from a repair, and not from a leader. The
	// node's leader may be out of date and lack that record (see onNewLeader).
	committedByRepair Zxid

	requests uint64         // the ID of the latest request
	request  *RepairRequest // the request whose reply is awaited or is being stored, or nil
	asked    int            // the id of the peer that was asked last
	nextAt   uint64         // the tick at which the request times out, or at which the next may be sent
	// pendingWrites holds the RepairRecords fetches that the driver has yet to take.
	pendingWrites []Fetch
}

// hasDamage reports whether any of the node's files is known to be damaged.
func (c *Core) hasDamage() bool { return c.repair.Cause != nil }

// SetDamage reports which parts of the log and the snapshots cannot be read. The driver calls it whenever that may
// have changed.
func (c *Core) SetDamage(d txnlog.Damage) {
	had := c.hasDamage()
	switch {
	case !had && d.Cause != nil:
		c.notify(Damaged, c.ID, d.Cause.Error())
	case had && d.Cause == nil:
		c.notify(Repaired, c.ID, "")
	}
	c.repair.Damage = d
	c.repair.badSnapshot = c.repair.badSnapshot && d.Cause != nil
	c.step()
}

// unreadableAfter reports whether damage blocks the application, and if so returns the last zxid that the
// application can reach. A gap in the log is no obstacle if the cache or the newest snapshot covers the gap.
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

// readableAfter returns the zxid after which every record can be read from the log or the cache.
func (c *Core) readableAfter() Zxid {
	z := c.history.base
	for _, gap := range c.repair.Gaps {
		if gap.After < c.history.cacheBase {
			z = max(z, min(gap.Upto, c.history.cacheBase))
		}
	}
	return z
}

// inGap reports whether z lies in a damaged part of the log, where the node does not know exactly which zxids
// exist.
func (c *Core) inGap(z Zxid) bool {
	return z <= c.history.last && slices.ContainsFunc(c.repair.Gaps, func(g txnlog.Gap) bool {
		return g.After < z && z <= g.Upto
	})
}

// HasState reports whether the application has a state that a snapshot may be taken of. It has none if its state is
// empty, or is waiting for a snapshot to replace it, as it is after a failed restore.
func (c *Core) HasState() bool {
	return c.history.applied >= max(c.history.snapshot, c.repair.NoState, 1)
}

// snapshotDue reports whether the driver should take a snapshot now, because a snapshot of the current state would
// replace damaged files, or would give a peer the snapshot that it needs.
func (c *Core) snapshotDue() bool {
	r, h := &c.repair, &c.history
	needed := c.hasDamage() || r.wantedByPeer > h.snapshot
	if !needed || c.ticks < r.snapshotAt {
		return false
	}
	if !c.HasState() {
		return false
	}
	coversAllDamage := r.Upto != 0 && r.Upto <= h.applied
	newlyCovers := func(z Zxid) bool { return h.snapshot < z && z <= h.applied }
	return r.badSnapshot || coversAllDamage || newlyCovers(r.wantedByPeer) || newlyCovers(c.readableAfter())
}

// nextRepairRequest returns the request for the first damage that this node cannot repair by itself, or nil.
func (c *Core) nextRepairRequest() *RepairRequest {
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

// logIsBeingReplaced reports whether the log is being truncated or replaced by a snapshot. Meanwhile the reported
// damage may be out of date, and records read from the log may not belong to the history.
func (c *Core) logIsBeingReplaced() bool {
	receivingSnapshot := c.follow != nil && c.follow.phase == transferring
	return c.storage.truncations > 0 || c.incoming.installing || receivingSnapshot
}

// advanceRepair keeps one repair request in flight while there is damage. It asks the peers in ascending order of
// id, and pauses after the last one.
func (c *Core) advanceRepair() {
	r := &c.repair
	if r.request != nil && (c.ticks >= r.nextAt || c.reachablePeer(r.asked) == nil) {
		c.endRepairRequest()
	}
	storingChunks := c.incoming.busy || len(c.incoming.queue) > 0
	if r.request != nil || c.ticks < r.nextAt || c.logIsBeingReplaced() || storingChunks {
		return
	}
	request := c.nextRepairRequest()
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
	r.nextAt = c.ticks + repairTimeout
	p.send(0, new(request))
}

// endRepairRequest ends the current request, if there is one, and discards a partly received snapshot. The next
// request may be sent at once.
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
	snap := reply.Snap
	switch {
	case len(records) > 0 && r.request.Records && !r.request.Continue:
		c.acceptRepairRecords(r.request, records)
	case snap != nil && r.request.Upto <= snap.Zxid && snap.Zxid <= h.durable && h.holds(snap.Zxid):
		c.learnCommitted(snap.Zxid) // a snapshot contains only committed records
		chunk := Chunk{Snap: *snap, First: !r.request.Continue, Repair: true, request: reply.ID}
		c.incoming.queue = append(c.incoming.queue, chunk)
		r.request.Continue = true
	default:
		c.endRepairRequest()
	}
}

// acceptRepairRecords checks that a peer's records fit the request, updates the history with them, and queues them
// for the driver to give to the log.
func (c *Core) acceptRepairRecords(request *RepairRequest, records []Record) {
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
	write := Fetch{Kind: RepairRecords, After: request.After, Records: slices.Clone(records), request: request.ID}
	c.repair.pendingWrites = append(c.repair.pendingWrites, write)
}

// RecordsRepaired completes a fetch of the kind RepairRecords. The driver must call SetDamage first.
func (c *Core) RecordsRepaired(f Fetch) {
	if r := &c.repair; r.request != nil && r.request.ID == f.request {
		c.endRepairRequest()
		r.asked-- // so that the next request goes to the same peer, which has just helped
	}
	c.step()
}

// repairChunkDone asks the peer for the next chunk of its snapshot or, after the last chunk, adopts the snapshot.
func (c *Core) repairChunkDone(chunk Chunk) {
	r := &c.repair
	current := r.request != nil && r.request.ID == chunk.request
	switch {
	case chunk.Last:
		// The application must not see its state replaced while it has a link.
		if c.hasLink() || c.lead != nil {
			c.leaveRole("its state is being repaired from a snapshot")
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

// learnCommitted advances the commit point to z, a record in this node's log that a peer knows to be committed.
func (c *Core) learnCommitted(z Zxid) {
	if z > c.history.committed {
		c.history.committed = z
		c.repair.committedByRepair = z
	}
}
