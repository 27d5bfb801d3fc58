package core

import (
	"cmp"
	"fmt"
)

// commitSampleTicks is the interval at which the leader samples its commit point.
const commitSampleTicks = 20

// leadership is the state of one attempt to lead.
type leadership struct {
	epoch uint32 // 0 until a quorum has introduced itself
	since uint64 // the tick
	// founding is the membership of the ensemble that the leader starts, until it is proposed.
	founding *Membership

	discovered  bool // a quorum has promised, and none of it is ahead
	established bool // a quorum holds the initial history
	// serveAt is the end of the initial history. The leader applies it before it
	// takes a proposal.
	serveAt Zxid

	retiring   string // why it takes no more proposals
	retiringAt uint64

	// pastCommits holds the last two samples of the commit point. A learner that has the older
	// one has caught up.
	pastCommits [2]Zxid
	// candidates are the new voters and addresses of the latest request for a change.
	candidates      []Member
	candidatesUntil uint64

	askedToHandOver struct {
		id   int
		tick uint64
	}

	barrier barrier
}

// phase is how far a join has got. Leader and learner each keep their own.
type phase uint8

const (
	introduced   phase = iota // FollowerInfo
	invited                   // LeaderInfo
	promised                  // AckEpoch
	transferring              // Snap
	syncing                   // NewLeader
	synced                    // the Ack of NewLeader
	serving                   // UpToDate
)

// A learner is the leader's view of one follower or observer.
type learner struct {
	peer     *peer
	who      Voter
	join     uint64
	phase    phase
	accepted uint32
	wish     []Member
	position Position
	transfer transfer
	cursor
}

func (l *learner) send(body Body) { l.peer.send(l.join, body) }

func (c *Core) learners(yield func(*learner) bool) {
	for _, p := range c.peers {
		if p.learner != nil && !yield(p.learner) {
			return
		}
	}
}

// agreed returns the greatest value that a quorum has reached, given the
// leader's own and that of each learner from the given phase on.
func (c *Core) agreed(own int64, from phase, reached func(*learner) int64) int64 {
	return c.electorate().agreed(func(m Voter) int64 {
		if m == c.self() {
			return own
		}
		if p := c.peer(m.ID); p != nil && p.learner != nil && p.learner.who == m && p.learner.phase >= from {
			return reached(p.learner)
		}
		return 0
	})
}

// quorumIn reports whether a quorum, the leader included, has reached a phase.
func (c *Core) quorumIn(p phase) bool {
	return c.agreed(1, p, func(*learner) int64 { return 1 }) > 0
}

func (c *Core) startLeading() {
	c.lead = &leadership{since: c.ticks, founding: c.ballot.founding}
	c.ballot = ballot{}
	c.steerLeadership()
}

func (c *Core) steerLeadership() {
	for l := range c.learners {
		if !l.peer.reachable() {
			c.dismiss(l)
		}
	}
	if reason := c.reasonToStepDown(); reason != "" {
		c.stopLeading(reason)
		return
	}
	if !c.steerDiscovery() {
		return
	}
	c.steerSync()
	if c.lead.established {
		c.steerCommit()
	}
	if c.delivery.link.ID != 0 {
		c.steerMembership()
		c.steerBarrier()
	}
	if c.lead.retiring != "" && (c.followersHaveAll() || c.ticks > c.lead.retiringAt+handOverPatience) {
		c.dropLaggingSuccessor()
		c.stopLeading(c.lead.retiring)
	}
}

func (c *Core) reasonToStepDown() string {
	switch {
	case !c.peerQuorum(c.backs):
		return "lost its quorum"
	case c.diskIsOutpaced(slowDisk), !c.lead.established && c.diskIsOutpaced(slowCandidateDisk):
		return "its disk has stalled"
	case c.blockedByDamage():
		return "its log is damaged"
	}
	return ""
}

// backs reports whether a peer follows this node, or will once it has heard that it
// leads. Giving up on a stance that is older than that news would be heard as late,
// and the two could chase each other's echoes for ever.
func (c *Core) backs(p *peer) bool {
	if p.Vote == c.ID {
		return true
	}
	outranked := p.Role == Leading && !p.Established && cmp.Or(p.Position.compare(c.position()), cmp.Compare(p.id, c.ID)) < 0
	return !c.lead.established && c.ticks <= c.lead.since+uint64(p.patience()) && (p.Role == Looking || outranked)
}

func (c *Core) followersHaveAll() bool {
	for l := range c.learners {
		if l.phase == serving && l.acked < c.history.last && c.electorate().counts(l.who) {
			return false
		}
	}
	return c.history.committed == c.history.last
}

func (c *Core) sampleCommits() {
	if c.ticks%commitSampleTicks == 0 {
		c.lead.pastCommits = [2]Zxid{c.lead.pastCommits[1], c.history.committed}
	}
}

func (c *Core) retire(reason string) {
	if c.lead.retiring == "" {
		c.lead.retiring, c.lead.retiringAt = reason, c.ticks
	}
}

// nextZxid returns the zxid for a new record, unless the leader is retiring.
// Before the counter could carry into the epoch, it retires for a new epoch.
func (c *Core) nextZxid() (z Zxid, ok bool) {
	if c.lead.retiring != "" {
		return 0, false
	}
	z = max(c.history.last, Zxid(c.lead.epoch)<<32) + 1
	if z.Counter() == c.Limits.Counter {
		c.retire(fmt.Sprintf("epoch %d has used up its counter", c.lead.epoch))
		c.notify(RollingOver, c.ID, "")
	}
	return z, true
}

func (c *Core) dismiss(l *learner) {
	l.send(&Dismiss{})
	if l.phase == transferring {
		c.released = append(c.released, Reader{Peer: l.peer.id})
	}
	l.peer.learner = nil
}

func (c *Core) stopLeading(reason string) {
	for l := range c.learners {
		c.dismiss(l)
	}
	if c.lead.established {
		c.notify(StoppedLeading, c.ID, reason)
	}
	c.lead = nil
	c.setLink(Link{})
}
