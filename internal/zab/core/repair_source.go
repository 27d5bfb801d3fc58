package core

// A repairSource is a node's work on one peer's [RepairRequest].
type repairSource struct {
	request RepairRequest
	next    *Fetch // the read that is due, if any
	// snapshot is the one that the driver has open for the peer, or 0.
	snapshot   Zxid
	membership Membership
}

func (c *Core) onRepairRequest(p *peer, request *RepairRequest) {
	h := &c.history
	if request.Continue && p.source != nil && p.source.snapshot != 0 {
		p.source.request = *request
		p.source.next = &Fetch{Kind: ReadChunk, Upto: p.source.snapshot}
		return
	}
	c.closeRepairSource(p)
	source := &repairSource{request: *request}
	switch upto := c.sharedUpto(request.Upto); {
	case request.Continue || !p.reachable() || c.logIsBeingReplaced():
	case request.Records && request.After >= h.base && upto > request.After:
		source.next = &Fetch{Kind: ReadRecords, After: request.After, Upto: upto}
	case request.SnapshotUpto != 0:
		c.offerSnapshot(source)
	}
	if source.next == nil {
		p.send(0, &RepairReply{ID: request.ID})
		return
	}
	p.source = source
}

// sharedUpto returns how far this node's durable log is sure to match another that holds z, or 0.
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

// offerSnapshot opens the newest snapshot if it covers the damage. If not, it has one taken
// for the next time that the peer asks.
func (c *Core) offerSnapshot(source *repairSource) {
	h, request := &c.history, &source.request
	if h.snapshot >= request.Upto {
		if h.snapshot <= request.SnapshotUpto && !c.repair.badSnapshot && c.audit.disputed == 0 {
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
		c.released = append(c.released, Reader{Peer: p.id, Repair: true})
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

// answerRepair sends what a fetch has read, and reports whether the peer was still waiting for it.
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
	p.newest().Records = records
	if snap == nil || snap.Last {
		c.closeRepairSource(p)
	}
	return true
}
