package core

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/internal/pack"
)

// A leader changes the membership for three reasons: a request, the wish of the nodes
// themselves, or a voter's new disk. All three take the same two records.

// A Change asks for other seats, provided that the membership still has a version.
type Change struct {
	From  Zxid
	Seats []Seat // by ascending id
}

// A Verdict answers a [Change].
type Verdict byte

// The verdicts.
const (
	Proposed  Verdict = iota
	Overtaken         // the version is another, or is about to be
	NoQuorum          // too few of the new voters are up to date with the leader
	Static            // the leader's membership follows its configuration
)

func (c *Core) steerMembership() {
	switch m := c.history.membership(); {
	case m.Zxid > c.history.committed || c.lead.retiring != "":
	case m.Outgoing != nil:
		c.proposeMembership(Membership{Cluster: m.Cluster, Voters: m.Voters, Version: m.Version, Seats: m.Seats})
	case !m.counts(c.self()):
		c.retire("is no longer a voter")
	case !c.admit():
		c.followWishes()
	}
}

// upToDate returns a node as it is now, if it is the leader or serves under it.
func (c *Core) upToDate(id int) (who Member, wish []Seat, ok bool) {
	if id == c.ID {
		return c.self(), c.wish(), true
	}
	if p := c.peer(id); p != nil && p.learner != nil && p.learner.phase == serving {
		return p.learner.who, p.learner.wish, true
	}
	return Member{ID: id}, nil, false
}

// admit starts to admit a voter that has come on a new disk, if there is one. The joint
// record cannot commit on that voter's word, since the outgoing voters do not count it.
func (c *Core) admit() bool {
	m := c.history.membership()
	for i, v := range m.Voters {
		if who, _, ok := c.upToDate(v.ID); ok && who != v {
			next := Membership{Cluster: m.Cluster, Voters: slices.Clone(m.Voters), Outgoing: m.Voters, Version: m.Version, Seats: m.Seats}
			next.Voters[i] = who
			c.notify(Admitting, v.ID, "")
			c.proposeMembership(next)
			return true
		}
	}
	return false
}

func (c *Core) wish() []Seat {
	if c.Dynamic {
		return nil
	}
	return c.Seats
}

// sameVoters compares ids alone: hosts may know each other by different addresses.
func sameVoters(a, b []Seat) bool {
	next := func(seats *[]Seat) (id int) {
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
		if c.Dynamic || len(wish) == 0 || sameVoters(wish, m.Seats) {
			continue
		}
		next := c.joint(wish)
		if next.quorum(func(voter Member) bool {
			who, theirs, ok := c.upToDate(voter.ID)
			return ok && who == voter && sameVoters(theirs, wish)
		}) {
			c.proposeChange(next)
			return
		}
	}
}

func (c *Core) change(request *Change) Verdict {
	m := c.history.membership()
	if !c.Dynamic {
		return Static
	}
	if m.Zxid > c.history.committed || m.Outgoing != nil || m.Version != request.From {
		return Overtaken
	}
	next := c.joint(request.Seats)
	if !next.quorum(func(voter Member) bool {
		who, _, ok := c.upToDate(voter.ID)
		return ok && who == voter
	}) {
		return NoQuorum
	}
	c.proposeChange(next)
	return Proposed
}

// joint returns the first record of a change. A new voter that is away gets a seat with no
// disk, and is admitted when it comes.
func (c *Core) joint(seats []Seat) Membership {
	m := c.history.membership()
	next := Membership{Cluster: m.Cluster, Outgoing: m.Voters, Seats: seats}
	for _, id := range VoterIDs(seats) {
		who, _, ok := c.upToDate(id)
		if i := slices.IndexFunc(m.Voters, func(v Member) bool { return v.ID == id }); !ok && i >= 0 {
			who = m.Voters[i]
		}
		next.Voters = append(next.Voters, who)
	}
	next.Leaving = slices.DeleteFunc(slices.Clone(m.Seats), func(old Seat) bool {
		return slices.ContainsFunc(seats, func(s Seat) bool { return s.ID == old.ID })
	})
	return next
}

func (c *Core) proposeChange(next Membership) {
	c.notify(Changing, c.ID, fmt.Sprint(VoterIDs(next.Seats)))
	c.proposeMembership(next)
}

// proposeMembership gives a membership without a version the zxid of its record.
func (c *Core) proposeMembership(m Membership) {
	z, ok := c.nextZxid()
	if !ok {
		return
	}
	if m.Zxid, m.unanimous = z, false; m.Version == 0 {
		m.Version = z
	}
	c.history.append(Record{Zxid: z, Control: true, Data: new(pack.Codec).Append(nil, &m)})
	c.history.memberships = append(c.history.memberships, m)
}
