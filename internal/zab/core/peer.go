package core

import "slices"

// Failure detection, in ticks.
const (
	basePatience   = 6   // of silence before a peer is suspected
	maxRoundTrip   = 20  // counted twice on top of that
	falseAlarmCost = 2   // added for each suspect that speaks again
	maxLeniency    = 24  // the most that false alarms add
	leniencyDecay  = 200 // without one, for a tick of that to go
	hangUpAfter    = 20  // more silence before a suspect's link is closed
	quietTicks     = 20  // of silence before a peer's address is probed, however slow its link is
)

// A peer is the other end of a link.
type peer struct {
	id        int
	NodeState // as last heard
	spoken    bool
	marks     [2]Checkpoint
	echo      uint64
	echoed    uint64 // the last of this node's ticks that the peer has heard
	promise   Promise
	pace      uint64

	profile     Profile
	toldProfile uint64 // the version of this node's that has been sent

	dialled     bool     // this node made the connection
	reachedAt   []string // the addresses at which this node has dialled the peer's process
	contestedBy uint64   // the Run of another process that has answered at such an address
	displaced   bool     // another process has a better claim to the id
	// A peer is ignored while its disk is distrusted, and while it belongs to a parent or a child
	// ensemble that this node must not work with.
	distrusted, unvouched bool

	silence, roundTrip, leniency int
	suspected                    bool

	outbox  []Message
	learner *learner      // set while the peer follows this node
	source  *repairSource // set while this node reads for the peer's repair
}

func (p *peer) member() Voter   { return Voter{p.id, p.Disk} }
func (p *peer) reachable() bool { return p.spoken && !p.suspected && !p.distrusted && !p.unvouched }

// quiet reports whether the peer may have restarted without its connection being reset.
func (p *peer) quiet() bool { return p.silence > quietTicks }

func (p *peer) hear() {
	if p.suspected {
		p.leniency = min(p.leniency+falseAlarmCost, maxLeniency)
	}
	p.silence, p.suspected = 0, false
}

// tick reports whether the link should be closed.
func (p *peer) tick(now uint64) bool {
	if p.leniency > 0 && now%leniencyDecay == 0 {
		p.leniency--
	}
	p.silence++
	p.suspected = p.silence > p.patience()
	return p.silence > p.patience()+hangUpAfter
}

func (p *peer) patience() int { return basePatience + 2*p.roundTrip + p.leniency }

// measure moves the round trip one tick towards a sample, so that one late
// heartbeat does little.
func (p *peer) measure(age uint64) {
	// An echo waits up to a tick for the peer's next heartbeat.
	switch sample := int(min(age, maxRoundTrip+1)) - 1; {
	case sample > p.roundTrip:
		p.roundTrip++
	case sample < p.roundTrip && p.roundTrip > 0:
		p.roundTrip--
	}
}

func (p *peer) send(join uint64, body Body) {
	p.outbox = append(p.outbox, Message{SyncAttempt: join, Body: body})
}

// newest returns the message at the end of the outbox, which may still be
// amended, or an empty one.
func (p *peer) newest() *Message {
	if len(p.outbox) == 0 {
		return &Message{}
	}
	return &p.outbox[len(p.outbox)-1]
}

func (c *Core) peer(id int) *peer {
	for _, p := range c.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (c *Core) reachablePeer(id int) *peer {
	if p := c.peer(id); p != nil && p.reachable() {
		return p
	}
	return nil
}

// Connected starts a new link to a peer, ending any earlier one. dialledAt is the address
// that this node dialled, or "" if the peer made the connection.
func (c *Core) Connected(id int, dialledAt string) {
	c.Disconnected(id)
	p := &peer{id: id, dialled: dialledAt != "", reachedAt: addAddr(nil, dialledAt)}
	if !p.dialled && !c.confirmed {
		c.confirmed = true
		c.refresh()
	}
	c.peers = append(c.peers, p)
	slices.SortFunc(c.peers, func(a, b *peer) int { return a.id - b.id })
	c.sendStatusTo(p)
}

// Disconnected ends the link to a peer.
func (c *Core) Disconnected(id int) {
	p := c.peer(id)
	if p == nil {
		return
	}
	if p.learner != nil {
		c.dismiss(p.learner)
	}
	if c.follow != nil && c.follow.leader == p {
		c.stopFollowing("the connection to the leader ended")
	}
	c.closeRepairSource(p)
	c.peers = slices.DeleteFunc(c.peers, func(q *peer) bool { return q == p })
	c.notes.flush()
	c.refresh()
}

// Heard notes that bytes have come from a peer, so that a large message on a
// slow link is not taken for silence.
func (c *Core) Heard(id int) {
	if p := c.peer(id); p != nil {
		p.hear()
	}
}

// HasMessages reports whether TakeMessages would return any.
func (c *Core) HasMessages(id int) bool {
	p := c.peer(id)
	return p != nil && (len(p.outbox) > 0 || c.proposalDue(p.learner) || c.ackDue(p))
}

// TakeMessages appends to dst what is to be sent to a peer, in order.
func (c *Core) TakeMessages(dst []Message, id int) []Message {
	p := c.peer(id)
	if p == nil {
		return dst
	}
	if c.proposalDue(p.learner) {
		c.sendProposal(p.learner)
	}
	if c.ackDue(p) {
		c.sendAck()
	}
	dst = append(dst, p.outbox...)
	clear(p.outbox)
	p.outbox = p.outbox[:0]
	return dst
}
