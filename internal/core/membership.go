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

// A Seat is a member as an operator names it.
type Seat struct {
	ID       int
	Addr     string // empty if it is not known
	Observer bool
	Note     string // the application's
}

// VoterIDs returns the ids of the seats that vote.
func VoterIDs(seats []Seat) (ids []int) {
	for _, s := range seats {
		if !s.Observer {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// Membership says whose word counts. It changes in two records: a joint one
// that needs a majority of Voters and of Outgoing, and, once that has committed,
// one with Voters alone. The zero value belongs to a node that has no history.
type Membership struct {
	Zxid     Zxid // of its record
	Cluster  uint64
	Voters   []Member
	Outgoing []Member

	// Version is the zxid at which Seats last changed. An admission keeps it.
	Version Zxid
	// Seats lists the members, and Leaving those that a joint membership drops.
	Seats, Leaving []Seat

	unanimous bool // a founding needs everybody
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
