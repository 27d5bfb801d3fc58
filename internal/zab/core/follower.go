package core

// joinPatience is how many ticks a join may go without a step forward. Lost
// peers and stalled logs are noticed long before; this catches the rest, such as
// a leader that cannot read its snapshot.
const joinPatience = 600

// slowJoinSyncs is how many syncs of a slow disk may come between two steps of a join, on top of that.
const slowJoinSyncs = 10

// following is the state of one attempt to follow or observe.
type following struct {
	leader  *peer
	join    uint64
	phase   phase
	epoch   uint32
	fresh   bool   // the promise for epoch was made in this join
	heardAt uint64 // the tick of the last message of this join

	target  Zxid // the leader's history, as NewLeader gave it
	serveAt Zxid // the leader's commit point, as UpToDate gave it
	round   uint64
	acked   Ack

	observing bool // as last told in a notice
}

func (f *following) send(body Body) { f.leader.send(f.join, body) }

func (c *Core) startFollowing(leader *peer) {
	c.joins++
	c.follow = &following{leader: leader, join: c.joins, heardAt: c.ticks}
	c.ballot = ballot{}
	c.succession = succession{}
	// The stance goes first, so that the leader never takes an older one for
	// the end of this join.
	c.sendStatus()
	c.follow.send(&FollowerInfo{Disk: c.identity.Disk, Accepted: c.epochs.Accepted, Desired: c.wish()})
}

func (c *Core) steerFollowing() {
	switch f := c.follow; {
	case !f.leader.reachable():
		c.stopFollowing("the leader has gone silent")
	case f.leader.Role != Leading:
		c.stopFollowing("the leader has stepped down")
	case c.diskIsOutpaced(stalledDisk):
		c.stopFollowing("its disk has stalled")
	case f.phase < serving && c.ticks > f.heardAt+joinPatience+slowJoinSyncs*max(c.pace(), f.leader.pace):
		c.stopFollowing("joining makes no progress")
	case f.phase == invited && c.drained():
		f.phase = promised
		f.send(&AckEpoch{Position: c.position(), Fresh: f.fresh})
	case f.phase == serving && c.delivery.link.ID == 0 && c.history.applied >= f.serveAt:
		c.openLink(f.leader.id)
		c.notify(StartedFollowing, f.leader.id, c.lastSync.String())
		c.joinFailure = ""
	case c.delivery.link.ID != 0 && f.observing == c.admitted():
		switch f.observing = !f.observing; {
		case !f.observing:
			c.notify(StartedVoting, c.ID, "a majority has admitted it")
		case c.history.membership().seats(c.ID):
			c.notify(StartedObserving, c.ID, "it has not been admitted yet")
		default:
			c.notify(StartedObserving, c.ID, "it is not among the voters")
		}
	}
}

// expect ends the join unless the leader's message fits its phase.
func (c *Core) expect(inTurn bool) bool {
	if !inTurn {
		c.stopFollowing("the leader sent a message out of turn")
	}
	return inTurn
}

func (c *Core) stopFollowing(reason string) {
	if c.delivery.link.ID != 0 {
		c.notify(StoppedFollowing, c.follow.leader.id, reason)
	} else if reason != c.joinFailure {
		c.joinFailure = reason
		c.notify(CouldNotFollow, c.follow.leader.id, reason)
	}
	if c.follow.phase == transferring {
		c.incoming.queue = []Chunk{{Abort: true}}
	}
	c.follow = nil
	c.setLink(Link{})
}
