package core

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
)

// A leader changes the voters for three reasons: a request, the lists that the nodes run
// with, or a voter's new disk. All three take the same two records, and in all three a node
// gets a vote only when it has caught up and a majority of the voters have dialled it.

// candidateTicks is how long the voters go on trying the addresses in a request.
const candidateTicks = 100

// A Change asks for other seats, provided that the membership still has a version.
type Change struct {
	From    Zxid
	Members []Member // by ascending id
}

// A Reply answers a request for a change of the members or of the leader.
type Reply struct {
	Decision Decision
	// Node is the one that is Absent, Lagging or Unreached.
	Node int
}

// A Decision is a kind of [Reply].
type Decision byte

// The rulings.
const (
	Proposed        Decision = iota
	VersionConflict          // the version is another, or is about to be
	NoQuorum                 // too few of the new voters are up to date with the leader
	Static                   // the leader's membership follows its configuration
	Absent                   // a new voter does not serve under the leader
	Lagging                  // it does, and has not caught up yet
	Unreached                // too few voters have dialled it at its address so far
)

func (v Reply) encode() []byte { return []byte{byte(v.Decision), byte(v.Node)} }

// ParseReply reads the answer to a request.
func ParseReply(answer []byte) Reply {
	switch len(answer) {
	case 0:
		return Reply{Decision: VersionConflict}
	case 1:
		return Reply{Decision: Decision(answer[0])}
	}
	return Reply{Decision: Decision(answer[0]), Node: int(answer[1])}
}

func (c *Core) steerMembership() {
	switch m := c.history.membership(); {
	case m.Zxid > c.history.committed || c.lead.retiring != "":
	case m.Outgoing != nil:
		c.proposeMembership(m.successor())
	case !m.counts(c.self()):
		c.retire("is no longer a voter")
	case c.admit():
	case c.raiseVersions():
	default:
		c.followWishes()
	}
}

// upToDate returns a node as it is now, if it is the leader or serves under it.
func (c *Core) upToDate(id int) (who Voter, wish []Member, ok bool) {
	if id == c.ID {
		return c.self(), c.wish(), true
	}
	if p := c.peer(id); p != nil && p.learner != nil && p.learner.phase == serving {
		return p.learner.who, p.learner.wish, true
	}
	return Voter{ID: id}, nil, false
}

// fitness returns Proposed if a node has stored all that was committed a moment ago.
func (c *Core) fitness(id int) Decision {
	if _, _, ok := c.upToDate(id); !ok {
		return Absent
	}
	if id != c.ID && c.peer(id).learner.acked < c.lead.pastCommits[0] {
		return Lagging
	}
	return Proposed
}

// admit starts to admit a voter that has come on a new disk, and reports whether there was
// one. The joint record cannot commit on that voter's word, since the outgoing voters do not
// count it.
func (c *Core) admit() bool {
	m := c.history.membership()
	for i, v := range m.Voters {
		who, _, _ := c.upToDate(v.ID)
		if who == v || c.fitness(v.ID) != Proposed {
			continue
		}
		next := m.successor()
		// Only a node that has brought its own files may name a new address for itself.
		p := c.peer(v.ID)
		if addr := p.profile.Self.Addr; addr != "" && c.hasMoved(p) && c.reachedByMajority(m.Voters, v.ID, addr) {
			c.recordAddr(&next, v.ID, addr)
		} else if !c.reachedByMajority(m.Voters, v.ID, "") {
			continue
		} else if addr := c.listedAddrToRecord(v.ID); addr != "" {
			c.recordAddr(&next, v.ID, addr)
		}
		next.Outgoing = m.Voters
		next.Voters = slices.Clone(m.Voters)
		next.Voters[i] = who
		c.notify(Admitting, v.ID, "")
		c.proposeMembership(next)
		return true
	}
	return false
}

func (c *Core) wish() []Member {
	if c.Dynamic {
		return nil
	}
	return c.Members
}

// sameVoters compares ids alone: hosts may know each other by different addresses.
func sameVoters(a, b []Member) bool {
	next := func(seats *[]Member) (id int) {
		for id == 0 && len(*seats) > 0 {
			if !(*seats)[0].Observer {
				id = (*seats)[0].ID
			}
			*seats = (*seats)[1:]
		}
		return id
	}
	for {
		if x, y := next(&a), next(&b); x != y || x == 0 {
			return x == y
		}
	}
}

// followWishes makes the change that a quorum of the old voters and of the new are both
// configured with.
func (c *Core) followWishes() {
	m := c.history.membership()
	for _, v := range m.Voters {
		_, wish, _ := c.upToDate(v.ID)
		if c.Dynamic || len(wish) == 0 || sameVoters(wish, m.Members) {
			continue
		}
		next := c.joint(c.keepingAddresses(wish))
		wanted := next.quorum(func(voter Voter) bool {
			who, theirs, ok := c.upToDate(voter.ID)
			return ok && who == voter && sameVoters(theirs, wish)
		})
		unfit := slices.ContainsFunc(next.Voters, func(voter Voter) bool {
			return !m.counts(voter) && (c.fitness(voter.ID) != Proposed || !c.reachedByMajority(m.Voters, voter.ID, ""))
		})
		if wanted && !unfit {
			c.proposeChange(next)
			return
		}
	}
}

// keepingAddresses returns seats with the recorded address of each voter that stays, since
// the list that they come from may be out of date.
func (c *Core) keepingAddresses(seats []Member) []Member {
	seats = slices.Clone(seats)
	for i, s := range seats {
		if addr := c.recordedAddr(s.ID); !s.Observer && addr != "" {
			seats[i].Addr = addr
		}
	}
	return seats
}

func (c *Core) change(request *Change) Reply {
	m := c.history.membership()
	if !c.Dynamic {
		return Reply{Decision: Static}
	}
	if m.Zxid > c.history.committed || m.Outgoing != nil || m.Version != request.From {
		return Reply{Decision: VersionConflict}
	}
	next := c.joint(request.Members)
	if verdict := c.vet(&next); verdict.Decision != Proposed {
		return verdict
	}
	if !next.quorum(func(voter Voter) bool {
		who, _, ok := c.upToDate(voter.ID)
		return ok && who == voter
	}) {
		return Reply{Decision: NoQuorum}
	}
	c.proposeChange(next)
	return Reply{Decision: Proposed}
}

// vet checks the voters that are new or have a new address, and has the others try those
// addresses. The asker repeats its request until they have.
func (c *Core) vet(next *Membership) Reply {
	c.lead.candidates = slices.DeleteFunc(slices.Clone(next.Members), func(s Member) bool { return !c.isNewVoterOrAddr(s) })
	c.lead.candidatesUntil = c.ticks + candidateTicks
	if c.publish() {
		c.sendStatus()
	}
	for _, s := range c.lead.candidates {
		if ruling := c.fitness(s.ID); ruling != Proposed {
			return Reply{Decision: ruling, Node: s.ID}
		}
	}
	for _, s := range c.lead.candidates {
		judges := next.Outgoing
		if len(judges) == 1 && s.ID == c.ID { // nobody else votes yet
			if s.Addr == c.ownAddr() {
				continue
			}
			judges = next.Voters
		}
		if !c.reachedByMajority(judges, s.ID, s.Addr) {
			return Reply{Decision: Unreached, Node: s.ID}
		}
	}
	return Reply{Decision: Proposed}
}

func (c *Core) isNewVoterOrAddr(s Member) bool {
	return !s.Observer && (!c.history.membership().seats(s.ID) || s.Addr != c.recordedAddr(s.ID))
}

// candidates returns the seats that this node's leader wants tried.
func (c *Core) candidates() []Member {
	switch {
	case c.follow != nil:
		return c.follow.leader.profile.Candidates
	case c.lead != nil && c.ticks <= c.lead.candidatesUntil:
		return c.lead.candidates
	}
	return nil
}

// joint returns the first record of a change. A voter that stays at its address keeps its disk.
func (c *Core) joint(seats []Member) Membership {
	m := c.history.membership()
	next := m.successor()
	next.Version = 0
	next.Members = seats
	next.Outgoing = m.Voters
	next.Voters = nil
	for _, id := range VoterIDs(seats) {
		who, _, _ := c.upToDate(id)
		if !c.isNewVoterOrAddr(FindMember(seats, id)) {
			who = m.voter(id)
		}
		next.Voters = append(next.Voters, who)
	}
	next.OutgoingMembers = slices.DeleteFunc(slices.Clone(m.Members), func(old Member) bool { return FindMember(seats, old.ID).ID != 0 })
	return next
}

func (c *Core) proposeChange(next Membership) {
	c.notify(Changing, c.ID, fmt.Sprint(VoterIDs(next.Members)))
	c.proposeMembership(next)
}

// proposeMembership gives a membership without a version the zxid of its record. It reports
// false if the leader is retiring.
func (c *Core) proposeMembership(m Membership) bool {
	z, ok := c.nextZxid()
	if !ok {
		return false
	}
	m.Zxid = z
	m.required = nil
	if m.Version == 0 {
		m.Version = z
	}
	c.history.append(Record{Zxid: z, Control: true, Data: new(msgpack.Codec).Append(nil, &m)})
	c.history.memberships = append(c.history.memberships, m)
	return true
}
