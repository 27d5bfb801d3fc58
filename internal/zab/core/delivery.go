package core

import (
	"slices"
	"sort"
)

// A Link is an unbroken spell in which a node serves under one leader. The zero
// Link means that there is none.
type Link struct {
	ID     uint64
	Leader int
}

// A Delivery is what the application is to be told next, in the order of the
// fields. The driver reports progress with Applied and Respond.
type Delivery struct {
	Notices []Notice
	// Membership, if not nil, is a membership whose change has been applied in full.
	Membership *Membership
	// LinkChanged means that the link is now Link.
	LinkChanged bool
	Link        Link

	Questions []PendingQuestion
	Answers   []Answer

	// Restore, if not zero, is the snapshot to replace the state with.
	Restore Zxid
	// Records are to be applied. If there are none and After < Upto, the driver
	// reads some of (After, Upto] from the log.
	Records     []Record
	After, Upto Zxid
	// Snapshot asks for a snapshot of the state, which is then that at Applied or later.
	Snapshot bool
	Applied  Zxid
}

type delivery struct {
	link, told  Link
	links       uint64
	linkedAt    uint64 // the tick
	toldVersion Zxid
	notices     []Notice
	enquiries   []PendingQuestion
	answers     []Answer // by ascending After
}

func (c *Core) linked(id uint64) bool { return id != 0 && id == c.delivery.link.ID }

func (c *Core) openLink(leader int) {
	c.delivery.links++
	c.delivery.linkedAt = c.ticks
	c.setLink(Link{c.delivery.links, leader})
}

func (c *Core) setLink(l Link) {
	c.delivery.link, c.delivery.enquiries, c.delivery.answers = l, nil, nil
}

// applicable is how far the state may be taken. What a client can see must
// outlive a crash of this node too.
func (c *Core) applicable() Zxid {
	if c.incoming.installing {
		return c.history.applied
	}
	upto := min(c.history.committed, c.history.durable)
	if limit, blocked := c.unreadableAfter(); blocked {
		return min(upto, limit)
	}
	return upto
}

// answersUpTo returns how many of the waiting answers are due at z.
func (d *delivery) answersUpTo(z Zxid) int {
	return sort.Search(len(d.answers), func(i int) bool { return d.answers[i].After > z })
}

func (d *delivery) addAnswer(a Answer) {
	d.answers = slices.Insert(d.answers, d.answersUpTo(a.After), a)
}

// membersDue returns the latest whole membership that has been applied, if it is news.
func (c *Core) membersDue() *Membership {
	h := &c.history
	for i := len(h.memberships) - 1; i >= 0 && h.memberships[i].Version > c.delivery.toldVersion; i-- {
		if m := &h.memberships[i]; m.Zxid <= h.applied && m.Outgoing == nil {
			return m
		}
	}
	return nil
}

// HasDelivery reports whether NextDelivery has work.
func (c *Core) HasDelivery() bool {
	d := &c.delivery
	return c.history.applied < c.applicable() || d.link != d.told || len(d.notices) > 0 || c.membersDue() != nil ||
		len(d.enquiries) > 0 || d.answersUpTo(c.history.applied) > 0 || c.snapshotDue()
}

// NextDelivery hands out what is due. The driver finishes one delivery before it
// takes the next.
func (c *Core) NextDelivery() Delivery {
	d, h := &c.delivery, &c.history
	next := Delivery{Notices: d.notices, LinkChanged: d.link != d.told, Link: d.link, Questions: d.enquiries}
	d.notices, d.told, d.enquiries = nil, d.link, nil
	if m := c.membersDue(); m != nil {
		next.Membership, d.toldVersion = new(*m), m.Version
	}
	if c.snapshotDue() {
		next.Snapshot = true
		next.Applied = h.applied
		c.repair.snapshotAt = c.ticks + snapshotInterval
	}
	due := d.answersUpTo(h.applied)
	next.Answers, d.answers = d.answers[:due:due], d.answers[due:]
	switch upto := c.applicable(); {
	case h.applied >= upto:
	case h.applied < h.snapshot:
		next.Restore = h.snapshot
	case h.applied < h.cacheBase:
		next.After, next.Upto = h.applied, min(upto, h.cacheBase)
	default:
		next.Records, _ = h.cached(h.applied, upto, c.Limits.BatchBytes)
	}
	return next
}

// Applied reports that the state is now that at z, with the given digest. The
// driver reports at least every zxid for which [IsCheckpoint] holds.
func (c *Core) Applied(z Zxid, digest uint64) {
	c.history.applied = z
	c.audit.record(Checkpoint{z, digest})
	c.settle()
}
