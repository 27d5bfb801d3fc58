package core

// A question is answered only after a round, a number that a quorum has echoed
// and that the leader first sent after the question arrived. No later leader
// can have been established by the time that the question was asked.

type barrier struct {
	begun, wanted uint64
	waiting       []PendingQuestion // by ascending round
}

// An PendingQuestion is a question on the leader.
type PendingQuestion struct {
	Question
	asker *learner // nil for the leader itself
	link  uint64
	round uint64
	after Zxid
}

// begin returns the round to put in a message. All the questions that arrived
// since the last message share one.
func (b *barrier) begin() uint64 {
	b.begun = b.wanted
	return b.begun
}

// Ask sends a question through the given link, and reports whether that is still
// the node's link. Unless the link ends first, the answer is delivered.
func (c *Core) Ask(link uint64, q Question) bool {
	if !c.linked(link) {
		return false
	}
	if c.lead == nil {
		c.follow.send(&q)
		return true
	}
	c.enquire(nil, q)
	if q.Successor != 0 {
		c.settle()
	} else {
		c.steerBarrier()
	}
	return true
}

func (c *Core) enquire(asker *learner, q Question) {
	// A retiring leader has dropped proposals that a flush would claim to cover.
	if c.lead.retiring != "" || c.delivery.link.ID == 0 {
		return
	}
	if q.Change != nil {
		c.reply(PendingQuestion{asker: asker}, Answer{ID: q.ID, Data: c.change(q.Change).encode()})
		return
	}
	if q.Successor != 0 {
		c.reply(PendingQuestion{asker: asker}, Answer{ID: q.ID, Data: c.handOverTo(q.Successor).encode()})
		return
	}
	b := &c.lead.barrier
	b.wanted = b.begun + 1
	e := PendingQuestion{Question: q, asker: asker, link: c.delivery.link.ID, round: b.wanted, after: c.history.committed}
	if q.Flush {
		e.after = c.history.last
	}
	b.waiting = append(b.waiting, e)
}

func (c *Core) roundDue(l *learner) bool {
	return l.toldRound < c.lead.barrier.wanted && c.electorate().counts(l.who)
}

func (c *Core) steerBarrier() {
	b := &c.lead.barrier
	if len(b.waiting) == 0 {
		return
	}
	confirmed := uint64(c.agreed(int64(b.wanted), synced, func(l *learner) int64 { return int64(l.ackedRound) }))
	for len(b.waiting) > 0 && b.waiting[0].round <= confirmed {
		e := b.waiting[0]
		b.waiting = b.waiting[1:]
		if len(e.Data) == 0 {
			c.reply(e, Answer{ID: e.ID, After: e.after})
		} else {
			c.delivery.enquiries = append(c.delivery.enquiries, e)
		}
	}
}

// Respond sends the application's answer to a delivered enquiry.
func (c *Core) Respond(e PendingQuestion, data []byte) {
	if c.linked(e.link) {
		c.reply(e, Answer{ID: e.ID, Data: data})
	}
}

func (c *Core) reply(e PendingQuestion, a Answer) {
	if e.asker == nil {
		c.delivery.addAnswer(a)
	} else if e.asker.peer.learner == e.asker {
		e.asker.send(&a)
	}
}
