package core

// cursor is how far one learner has got in the leader's log.
type cursor struct {
	// Invariant: acked <= sent.
	sent, acked Zxid
	window      []flight // the batches in (acked, sent]
	windowBytes int
	fetching    bool

	toldCommit            Zxid
	toldRound, ackedRound uint64
}

type flight struct {
	last  Zxid
	bytes int
}

// Propose submits data through the given link, and reports whether that is
// still the node's link. What a link carries commits in order, and its end may
// lose a suffix. now is the wall clock in milliseconds.
func (c *Core) Propose(link uint64, data []byte, now int64) bool {
	if !c.linked(link) {
		return false
	}
	if c.lead != nil {
		c.propose(data, now)
		return true
	}
	f := c.follow
	batch, ok := f.leader.newest().Body.(*Forward)
	if !ok || batch.size >= c.Limits.BatchBytes {
		batch = &Forward{}
		f.send(batch)
	}
	batch.size += weight(data)
	m := f.leader.newest()
	m.Records = append(m.Records, Record{Data: data})
	return true
}

// propose drops data if the leader is retiring: every link ends soon after.
func (c *Core) propose(data []byte, now int64) {
	if c.delivery.link.ID == 0 {
		return
	}
	if z, ok := c.nextZxid(); ok {
		c.history.append(Record{Zxid: z, Time: now, Data: data})
	}
}

// horizon is how far a learner may be fed: an observer gets only what has
// committed.
func (c *Core) horizon(l *learner) Zxid {
	if c.electorate().seats(l.who.ID) {
		return c.history.last
	}
	return c.history.committed
}

func (c *Core) wantsRecords(l *learner) bool {
	return l.phase >= syncing && !l.fetching && l.windowBytes < c.Limits.WindowBytes && l.sent < c.horizon(l)
}

func (c *Core) cachedRecordsDue(l *learner) bool {
	return l.sent >= c.history.cacheBase && c.wantsRecords(l)
}

func (c *Core) proposalDue(l *learner) bool {
	return l != nil && l.phase >= syncing &&
		(c.cachedRecordsDue(l) || l.toldCommit < min(c.history.committed, l.sent) || c.roundDue(l))
}

func (c *Core) sendProposal(l *learner) {
	var records []Record
	var bytes int
	if c.cachedRecordsDue(l) {
		records, bytes = c.history.cached(l.sent, c.horizon(l), c.Limits.BatchBytes)
	}
	c.sendRecords(l, records, bytes)
}

func (c *Core) sendRecords(l *learner, records []Record, bytes int) {
	prev := l.sent
	if len(records) > 0 {
		l.sent = lastOf(records)
		l.window = append(l.window, flight{l.sent, bytes})
		l.windowBytes += bytes
	}
	l.toldCommit, l.toldRound = min(c.history.committed, l.sent), c.lead.barrier.begin()
	l.send(&Proposal{Prev: prev, Commit: l.toldCommit, Round: l.toldRound})
	l.peer.newest().Records = records
}

func (c *Core) onProposal(m *Proposal, records []Record) {
	f, h := c.follow, &c.history
	if !c.expect(f.phase >= syncing && m.Prev == h.last) {
		return
	}
	for _, r := range records {
		if !c.expect(r.Zxid.Follows(h.last) && r.Zxid.Epoch() <= f.epoch) {
			return
		}
		if r.Control {
			if err := c.logMembership(r); err != nil {
				c.halt(err)
				return
			}
		}
		h.append(r)
	}
	if c.expect(c.canCommit(m.Commit)) {
		h.committed, f.round = max(h.committed, m.Commit), m.Round
		c.adoptEpochOnceCaughtUp()
	}
}

func (c *Core) logMembership(r Record) error {
	if err := c.history.addMembership(r); err != nil {
		return err
	}
	return c.checkSupported(c.history.membership().InForce, "its ensemble")
}

// canCommit takes the leader's word for a zxid that damage hides.
func (c *Core) canCommit(z Zxid) bool { return c.history.canCommit(z) || c.inGap(z) }

func (c *Core) ack() Ack {
	f := c.follow
	return Ack{Durable: c.history.durable, Synced: f.phase >= synced && c.epochs.Current == f.epoch, Round: f.round}
}

func (c *Core) ackDue(to *peer) bool {
	f := c.follow
	return f != nil && f.leader == to && f.phase >= syncing && c.ack() != f.acked
}

func (c *Core) sendAck() {
	ack := c.ack()
	c.follow.acked = ack
	c.follow.send(&ack)
}

func (c *Core) onAck(l *learner, ack *Ack) {
	if l.phase < syncing || ack.Durable > l.sent || !c.history.canCommit(ack.Durable) || ack.Round > l.toldRound {
		c.dismiss(l)
		return
	}
	l.acked, l.ackedRound = ack.Durable, ack.Round
	for len(l.window) > 0 && l.window[0].last <= l.acked {
		l.windowBytes -= l.window[0].bytes
		l.window = l.window[1:]
	}
	if ack.Synced && l.phase == syncing {
		l.phase = synced
	}
}

// steerCommit waits for the leader's own disk as well as for a quorum, so that
// what the leader holds only in memory is bounded by what proposers have in
// flight.
func (c *Core) steerCommit() {
	h := &c.history
	stored := Zxid(c.agreed(int64(h.durable), synced, func(l *learner) int64 { return int64(l.acked) }))
	h.committed = max(h.committed, min(stored, h.durable))
}
