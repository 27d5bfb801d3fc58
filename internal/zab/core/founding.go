package core

import (
	"math"
	"slices"
	"time"
)

// An ensemble starts with a founding membership, which its first leader counts a quorum by
// and proposes as its first record. There are three ways to get one:
//
//	From       Who must be present
//	---------  ------------------------------------------------------------------
//	Nothing    Every listed voter, empty, and none having heard of an ensemble
//	A backup   Every listed voter, each empty or from that backup; after a wait, a majority
//	Copies     Every voter, on its own disk or a copy of it. This is a regrouping

// FirstVersion is the version of a founding membership, as in ZooKeeper.
const FirstVersion Zxid = 1 << 32

const (
	// EpochMargin is how many elections an ensemble may have held that a copy of it knows
	// nothing of, with zxids and fencing tokens still growing.
	EpochMargin = 1000

	// An ensemble that starts from a backup or from copies also takes an epoch of at least the
	// seconds since clockEpochZero, in Unix time, so that two starts from one backup differ.
	// That lasts until 2064. A clock that is later still is taken to be wrong.
	clockEpochZero = 900_000_000
	maxClockEpoch  = math.MaxInt32 - 1<<26
	// clockEpochWait is a second and two ticks. A node runs for that long before it reads the
	// clock, so the result is above any that was read before the node started.
	clockEpochWait = uint64(time.Second/TickInterval) + 2
)

// RestoredMembership returns the membership for the snapshot of a restored directory. It has
// no voters, and its cluster id is the same on every host that restores the same state.
func RestoredMembership(z Zxid, digest uint64, takenAt int64, machineVersion int) Membership {
	return Membership{
		Zxid:    z,
		Cluster: (uint64(z)*0x9e3779b97f4a7c15 ^ digest) | 1,
		InForce: Versions{Protocol: 2, Machine: machineVersion},
		Lineage: Lineage{Born: takenAt},
	}
}

// now returns the wall clock in milliseconds, or less if ticks have been missed.
func (c *Core) now() int64 { return c.StartedAt + int64(c.ticks)*TickInterval.Milliseconds() }

// listing returns the ids of the listed voters, a byte each, if the node is in no ensemble.
func (c *Core) listing() string {
	if c.history.last != 0 && !c.history.membership().restored() {
		return ""
	}
	var list []byte
	for _, id := range VoterIDs(c.Members) {
		list = append(list, byte(id))
	}
	return string(list)
}

// foundingList is the listing of a node that would start an ensemble from nothing. One that
// has held data or heard of an ensemble never would: that ensemble would come back empty.
func (c *Core) foundingList() string {
	if c.history.last != 0 || c.quarantined || c.notes.Cluster != 0 {
		return ""
	}
	return c.listing()
}

// hasListened reports whether an ensemble that has this node as a member has had the time to dial it.
func (c *Core) hasListened() bool {
	return c.Limits.ListenTicks == 0 || c.ownAddr() == "" || c.listening && c.ticks >= c.listeningSince+c.Limits.ListenTicks
}

// founding returns the membership that this node would found now, or nil.
func (c *Core) founding() *Membership {
	present := c.history.membership()
	var m *Membership
	switch {
	case c.unconfirmed() || c.blockedByDamage():
	case c.history.last == 0:
		m = c.foundFromNothing()
	case c.ticks < clockEpochWait:
	case present.restored():
		m = c.foundFromBackup()
	case present.founded():
		m = c.foundFromCopies()
	}
	if m == nil || len(m.Voters) == 1 && !c.hasListened() {
		return nil
	}
	m.Cluster = c.Cluster
	m.InForce = present.InForce.atLeast(Versions{Protocol: 2})
	if !present.founded() { // otherwise there may be members that are away
		m.InForce = present.InForce.atLeast(c.supportedByAll())
	}
	m.Lineage = Lineage{Parent: present.Cluster, Fork: c.history.last, Born: max(c.now(), present.Lineage.Born+1)}
	return m
}

// listedVoters returns the listed voters, with the disks of this node and of the peers that
// agree. The others have no disk.
func (c *Core) listedVoters(agrees func(*peer) bool) (voters []Voter) {
	for _, id := range VoterIDs(c.Members) {
		voter := Voter{ID: id}
		if id == c.ID {
			voter = c.self()
		} else if p := c.reachablePeer(id); p != nil && !p.Unconfirmed && agrees(p) {
			voter = p.member()
		}
		voters = append(voters, voter)
	}
	return voters
}

func hasDisk(m Voter) bool { return m.Disk != 0 }

func (c *Core) foundFromNothing() *Membership {
	list := c.foundingList()
	// New nodes must not start a second ensemble beside the one that they came to join.
	if list == "" || slices.ContainsFunc(c.peers, func(p *peer) bool { return p.reachable() && p.Cluster != 0 }) {
		return nil
	}
	voters := c.listedVoters(func(p *peer) bool { return p.BootstrapList == list })
	m := &Membership{Voters: voters, Version: FirstVersion, Members: c.Members, required: voters}
	if !m.quorum(hasDisk) {
		return nil
	}
	return m
}

// foundFromBackup needs every voter, or else a majority with no sign that the missing ones have
// started from the same backup already.
func (c *Core) foundFromBackup() *Membership {
	list, backup := c.listing(), c.cluster()
	voters := c.listedVoters(func(p *peer) bool { return p.BootstrapPeers == list })
	m := &Membership{Voters: voters, Members: c.Members}
	if !slices.ContainsFunc(voters, func(v Voter) bool { return !hasDisk(v) }) {
		m.required = voters
		return m
	}
	if !c.hasListened() || c.mustWaitForEveryVoter() {
		return nil
	}
	m.Voters = c.listedVoters(func(p *peer) bool {
		return p.BootstrapPeers == list && p.WaitedForEnsemble && p.StartedBackup != backup
	})
	if !m.quorum(hasDisk) {
		return nil
	}
	return m
}

// mustWaitForEveryVoter reports whether a restored node knows of an ensemble that the missing
// voters may still belong to.
func (c *Core) mustWaitForEveryVoter() bool {
	return c.notes.StartedBackup == c.cluster() || c.notes.YieldedTo != 0
}

// peerAhead returns a peer of this ensemble that is not a voter here and has a later history, or
// nil. Then this copy is an old one, and its voters may no longer be the ensemble's.
func (c *Core) peerAhead() *peer {
	for _, p := range c.peers {
		ahead := max(p.promise.Durable, p.Position.Last, p.marks[1].Zxid) > c.history.last && p.promise.Current >= c.epochs.Current
		if p.reachable() && p.Cluster == c.cluster() && !c.history.membership().seats(p.id) && ahead {
			return p
		}
	}
	return nil
}

// foundFromCopies needs every voter, because any of them could be the only one that has a
// committed record. A voter that never had a disk has made no promise.
func (c *Core) foundFromCopies() *Membership {
	old := c.history.membership()
	if old.quorum(func(v Voter) bool { return c.profileOf(v) != nil }) || c.peerAhead() != nil {
		return nil
	}
	m := &Membership{Members: slices.Clone(old.Members)}
	for _, v := range old.everyVoter() {
		if heir := c.heirOf(v); hasDisk(heir) {
			m.required = append(m.required, heir)
		} else if hasDisk(v) {
			return nil
		}
	}
	for _, v := range old.Voters {
		heir := c.heirOf(v)
		m.Voters = append(m.Voters, heir)
		if addr := c.foundAt(v.ID); heir != v && addr != "" {
			c.readdress(m.Members, v.ID, addr)
		}
	}
	return m
}

// heirOf returns the node that is present with a voter's disk, or with a copy of it at a
// trusted address. If there is none, the result has no disk.
func (c *Core) heirOf(voter Voter) Voter {
	if voter.ID == c.ID && c.identity.DescendsFrom(voter.Disk) {
		return c.self()
	}
	p := c.reachablePeer(voter.ID)
	if p != nil && !p.Unconfirmed && p.Supports.Protocol >= 2 && p.profile.Identity.DescendsFrom(voter.Disk) && c.vouchesFor(p) {
		return p.member()
	}
	return Voter{ID: voter.ID}
}

// foundAt returns the best trusted address at which a node is known to be, or "".
func (c *Core) foundAt(id int) string {
	if id == c.ID {
		return c.ownAddr()
	}
	p := c.peer(id)
	for _, addr := range c.trustedAddrs(id) {
		if p != nil && slices.Contains(p.reachedAt, addr) {
			return addr
		}
	}
	return ""
}

// proposeFounding is the first act of a leader that a founding membership has established.
func (c *Core) proposeFounding() {
	m := *c.lead.founding
	m.Lineage.Epoch = c.lead.epoch
	regrouping := c.history.membership().founded()
	if !c.proposeMembership(m) {
		return
	}
	c.lead.founding = nil
	if regrouping {
		c.notify(Rebootstrapped, c.ID, m.Lineage.Fork.String())
	}
}

// leastEpoch returns the lowest epoch that the leader may choose, given the highest that it has heard of.
func (c *Core) leastEpoch(highest uint32) int64 {
	least := int64(highest) + 1
	present := c.history.membership()
	if c.lead.founding == nil || present.Zxid == 0 {
		return least
	}
	byClock := c.now()/1000 - clockEpochZero
	if !present.restored() {
		least = int64(highest) + EpochMargin
	} else if present.Lineage.Born != 0 {
		// The margin may have taken the restored epoch past the clock.
		byClock = max(byClock, int64(present.Zxid.Epoch())+(c.now()-present.Lineage.Born)/1000)
	}
	if byClock > maxClockEpoch {
		return least
	}
	return max(least, byClock)
}
