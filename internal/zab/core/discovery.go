package core

import (
	"errors"
	"fmt"
	"math"

	"github.com/zooid/zooid/txnlog"
)

// Discovery gives a leader an epoch that a quorum has promised to it alone, and
// proves that its history holds everything committed before.

func (c *Core) onFollowerInfo(p *peer, join uint64, info *FollowerInfo) {
	if p.learner != nil {
		c.dismiss(p.learner)
	}
	if c.lead != nil && p.reachable() && c.lead.epoch != 0 && info.Accepted > c.lead.epoch {
		c.stopLeading(fmt.Sprintf("node %d has promised a later epoch", p.id))
	}
	if c.lead == nil || !p.reachable() {
		p.send(join, &Dismiss{})
		return
	}
	p.learner = &learner{peer: p, who: Voter{p.id, info.Disk}, join: join, accepted: info.Accepted, wish: info.Desired}
}

// steerDiscovery reports whether the leader's history is now durably that of
// its epoch, so that it may synchronise others.
func (c *Core) steerDiscovery() bool {
	lead := c.lead
	if lead.epoch == 0 {
		if c.quorumIn(introduced) {
			c.chooseEpoch()
		}
		return false
	}
	if c.epochs.Accepted < lead.epoch {
		return false
	}
	for l := range c.learners {
		// An observer that promised an epoch which came to nothing could unseat the
		// next leader.
		if l.phase == introduced && (lead.established || c.electorate().seats(l.who.ID)) {
			l.phase = invited
			l.send(&LeaderInfo{Epoch: lead.epoch})
		}
	}
	if !lead.discovered && c.quorumIn(promised) {
		lead.discovered = true
		c.saveEpochs(txnlog.Epochs{Accepted: lead.epoch, Current: lead.epoch})
	}
	return c.epochs.Current == lead.epoch
}

// chooseEpoch goes above every epoch heard of, not only the quorum's, so that
// no late joiner has to unseat the leader.
func (c *Core) chooseEpoch() {
	highest := c.epochs.Accepted
	for _, p := range c.peers {
		if p.reachable() {
			highest = max(highest, p.Accepted)
		}
		if p.learner != nil {
			highest = max(highest, p.learner.accepted)
		}
	}
	epoch := c.leastEpoch(highest)
	if epoch > math.MaxInt32 { // clients compare zxids as signed numbers
		c.halt(errors.New("the ensemble has used up its epochs"))
		return
	}
	c.lead.epoch = uint32(epoch)
	c.saveEpochs(txnlog.Epochs{Accepted: c.lead.epoch, Current: c.epochs.Current})
}

func (c *Core) onLeaderInfo(info *LeaderInfo) {
	f := c.follow
	if !c.expect(f.phase == introduced && info.Epoch >= c.epochs.Accepted) {
		return
	}
	f.phase, f.epoch, f.fresh = invited, info.Epoch, info.Epoch > c.epochs.Accepted
	if f.fresh {
		c.saveEpochs(txnlog.Epochs{Accepted: f.epoch, Current: c.epochs.Current})
	}
}

func (c *Core) onAckEpoch(l *learner, ack *AckEpoch) {
	if l.phase != invited {
		c.dismiss(l)
		return
	}
	if !c.lead.discovered && c.electorate().counts(l.who) {
		if ack.Position.compare(c.position()) > 0 {
			c.stopLeading(fmt.Sprintf("node %d has a later history", l.who.ID))
			return
		}
		// Two candidates can choose the same epoch. The next one will be higher.
		if !ack.Fresh {
			c.stopLeading(fmt.Sprintf("node %d had promised the epoch before", l.who.ID))
			return
		}
	}
	l.phase, l.position = promised, ack.Position
}
