package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/zooid/zooid/internal/pack"
)

// A Member is a node together with the disk that holds its promises. The same
// node on another disk is somebody else.
type Member struct {
	ID   int
	Disk uint64
}

// Membership says whose word counts. It changes in two records: a joint one
// that needs a majority of Voters and of Outgoing, and, once that has committed,
// one with Voters alone. The zero value belongs to a node that has no history.
type Membership struct {
	Zxid     Zxid // of its record
	Cluster  uint64
	Voters   []Member
	Outgoing []Member

	unanimous bool // a founding needs everybody
}

// IDs returns the ids of the voters.
func (m *Membership) IDs() []int {
	ids := make([]int, len(m.Voters))
	for i, v := range m.Voters {
		ids[i] = v.ID
	}
	return ids
}

func (m *Membership) counts(who Member) bool {
	return slices.Contains(m.Voters, who) || slices.Contains(m.Outgoing, who)
}

// seats reports whether id is a voter, on whichever disk.
func (m *Membership) seats(id int) bool {
	is := func(v Member) bool { return v.ID == id }
	return slices.ContainsFunc(m.Voters, is) || slices.ContainsFunc(m.Outgoing, is)
}

// agreed returns the greatest value that a quorum has reached, or 0.
func (m *Membership) agreed(reached func(Member) int64) int64 {
	agreed := int64(math.MaxInt64)
	for i, voters := range [][]Member{m.Voters, m.Outgoing} {
		if len(voters) == 0 {
			if i == 0 {
				return 0
			}
			continue
		}
		values := make([]int64, 0, 8)
		for _, v := range voters {
			values = append(values, reached(v))
		}
		slices.Sort(values)
		spared := (len(voters) - 1) / 2
		if m.unanimous {
			spared = 0
		}
		agreed = min(agreed, values[spared])
	}
	return agreed
}

// quorum reports whether the members for whom is holds form a quorum.
func (m *Membership) quorum(is func(Member) bool) bool {
	return m.agreed(func(v Member) int64 {
		if is(v) {
			return 1
		}
		return 0
	}) > 0
}

func (h *history) membership() *Membership { return &h.memberships[len(h.memberships)-1] }

func (h *history) membershipAt(z Zxid) Membership {
	i := len(h.memberships) - 1
	for i > 0 && h.memberships[i].Zxid > z {
		i--
	}
	return h.memberships[i]
}

func (h *history) addMembership(r Record) error {
	var m Membership
	if err := new(pack.Codec).Decode(r.Data, &m); err != nil {
		return fmt.Errorf("membership record %v: %w", r.Zxid, err)
	}
	if m.Zxid != r.Zxid || len(m.Voters) == 0 {
		return fmt.Errorf("membership record %v is malformed", r.Zxid)
	}
	h.memberships = append(h.memberships, m)
	return nil
}

func (c *Core) self() Member { return Member{c.ID, c.disk} }

// admitted reports whether this node's word is enough in its seat, whatever becomes
// of the records that have not committed.
func (c *Core) admitted() bool {
	m := c.history.membershipAt(c.history.committed)
	return slices.Contains(m.Voters, c.self()) && (m.Outgoing == nil || slices.Contains(m.Outgoing, c.self()))
}

// electorate returns the membership that this node counts a quorum by.
func (c *Core) electorate() *Membership {
	if m := c.history.membership(); m.Zxid != 0 {
		return m
	}
	if c.lead != nil {
		return c.lead.founding
	}
	return c.founding()
}

// foundingList is what a blank node says about itself: the ids that it would
// found an ensemble with. A node that ever held data says nothing, or an
// ensemble whose disks all went bad would come back empty.
func (c *Core) foundingList() string {
	if c.history.last != 0 || c.quarantined {
		return ""
	}
	list := make([]byte, len(c.Founders))
	for i, id := range c.Founders {
		list[i] = byte(id)
	}
	return string(list)
}

// founding returns the membership that this node would found now. It is empty
// unless every founder is present and blank: otherwise two new nodes could start
// a second ensemble beside the one that they came to join.
func (c *Core) founding() *Membership {
	list := c.foundingList()
	m := &Membership{Cluster: c.Cluster, unanimous: true}
	for _, id := range c.Founders {
		switch p := c.peer(id); {
		case list != "" && id == c.ID:
			m.Voters = append(m.Voters, c.self())
		case list != "" && p != nil && p.reachable() && p.Founding == list:
			m.Voters = append(m.Voters, p.member())
		default:
			return &Membership{}
		}
	}
	return m
}

// steerMembership takes the next step of a change, or starts one to admit a
// voter that has come back on a new disk. The joint record cannot commit on
// that voter's word, since the outgoing membership does not count it.
func (c *Core) steerMembership() {
	m := c.history.membership()
	if m.Zxid > c.history.committed || c.lead.retiring != "" {
		return
	}
	if m.Outgoing != nil {
		c.proposeMembership(Membership{Cluster: m.Cluster, Voters: m.Voters})
		return
	}
	for i, v := range m.Voters {
		if p := c.peer(v.ID); p != nil && p.learner != nil && p.learner.phase == serving && p.learner.who != v {
			next := Membership{Cluster: m.Cluster, Voters: slices.Clone(m.Voters), Outgoing: m.Voters}
			next.Voters[i] = p.learner.who
			c.notify(Admitting, v.ID, "")
			c.proposeMembership(next)
			return
		}
	}
}

func (c *Core) proposeMembership(m Membership) {
	z, ok := c.nextZxid()
	if !ok {
		return
	}
	m.Zxid, m.unanimous = z, false
	c.history.append(Record{Zxid: z, Control: true, Data: new(pack.Codec).Append(nil, &m)})
	c.history.memberships = append(c.history.memberships, m)
}
