package core

// A repairSource is this node's state for answering one peer's [RepairRequest].
type repairSource struct {
	request RepairRequest
	next    *Fetch // the read that the driver has yet to take, or nil
	// snapshot is the zxid of the snapshot that the driver has open for the peer, or 0.
	snapshot   Zxid
	membership Membership // as of snapshot
}

// onRepairRequest schedules a read of records or of a snapshot for a damaged peer. If this node cannot help, it
// sends an empty reply at once.
func (c *Core) onRepairRequest(p *peer, request *RepairRequest) {
	h := &c.history
	if request.Continue && p.source != nil && p.source.snapshot != 0 {
		p.source.request = *request
		p.source.next = &Fetch{Kind: ReadChunk, Upto: p.source.snapshot}
		return
	}
	c.closeRepairSource(p)
	source := &repairSource{request: *request}
	if !request.Continue && p.reachable() && !c.logIsBeingReplaced() {
		upto := c.sharedUpto(request.Upto)
		if request.Records && request.After >= h.base && upto > request.After {
			source.next = &Fetch{Kind: ReadRecords, After: request.After, Upto: upto}
		} else if request.SnapshotUpto != 0 {
			c.offerSnapshot(source)
		}
	}
	if source.next == nil {
		p.send(0, &RepairReply{ID: request.ID})
		return
	}
	p.source = source
}

// sharedUpto returns the greatest zxid up to which this node's durable log is sure to match any log that contains
// z, or 0. The logs are sure to match only if this log has a record of the same epoch as z. If this log has only
// earlier epochs, it may end in records that the other log has truncated.
func (c *Core) sharedUpto(z Zxid) Zxid {
	h := &c.history
	if z < h.base {
		return 0
	}
	if shared := h.floor(min(z, h.durable)); shared.Epoch() == z.Epoch() {
		return shared
	}
	return 0
}

// offerSnapshot schedules a read of the newest snapshot, if the request accepts that snapshot. If the snapshot is
// too old, offerSnapshot arranges for a new one to be taken, ready for the peer's next request.
func (c *Core) offerSnapshot(source *repairSource) {
	h, request := &c.history, &source.request
	if h.snapshot >= request.Upto {
		if h.snapshot <= request.SnapshotUpto && !c.repair.badSnapshot && c.digests.disputedAt == 0 {
			source.snapshot = h.snapshot
			source.membership = h.membershipAt(h.snapshot)
			source.next = &Fetch{Kind: OpenSnapshot, Upto: h.snapshot}
		}
		return
	}
	if request.Committed && c.sharedUpto(request.Upto) == request.Upto {
		c.learnCommitted(request.Upto)
	}
	if request.Upto <= h.committed {
		c.repair.wantedByPeer = request.Upto
	}
}

func (c *Core) closeRepairSource(p *peer) {
	if p.source != nil && p.source.snapshot != 0 {
		c.readersToClose = append(c.readersToClose, Reader{Peer: p.id, Repair: true})
	}
	p.source = nil
}

// peerToRepair returns a peer for which a read is due, or nil.
func (c *Core) peerToRepair() *peer {
	for _, p := range c.peers {
		if p.source != nil && p.source.next != nil {
			return p
		}
	}
	return nil
}

func (c *Core) nextRepairFetch(p *peer) Fetch {
	f := *p.source.next
	f.Reader = Reader{Peer: p.id, Repair: true}
	f.source = p.source
	p.source.next = nil
	return f
}

// answerRepair sends the result of a fetch to the damaged peer, and reports whether that peer was still waiting
// for it.
func (c *Core) answerRepair(f Fetch, snap *Snap, records []Record) bool {
	p := c.peer(f.Peer)
	if p == nil || p.source != f.source {
		return false
	}
	// Records that were read while the log changed may belong to another history.
	if len(records) > 0 && (c.logIsBeingReplaced() || c.sharedUpto(f.source.request.Upto) < lastOf(records)) {
		records = nil
	}
	p.send(0, &RepairReply{ID: f.source.request.ID, Snap: snap})
	p.lastQueued().Records = records
	if snap == nil || snap.Last {
		c.closeRepairSource(p)
	}
	return true
}
