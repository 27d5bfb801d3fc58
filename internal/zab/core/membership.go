package core

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
)

// A Voter is a node together with the disk that holds its promises. The same
// node on another disk is somebody else.
type Voter struct {
	ID   int
	Disk uint64
}

// A Member is a member as an operator names it.
type Member struct {
	ID       int
	Addr     string // empty if it is not known
	Observer bool
	Note     string // the application's
}

// VoterIDs returns the ids of the seats that vote.
func VoterIDs(seats []Member) (ids []int) {
	for _, s := range seats {
		if !s.Observer {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// FindMember returns the seat with the given id, or the zero Seat.
func FindMember(seats []Member, id int) Member {
	for _, s := range seats {
		if s.ID == id {
			return s
		}
	}
	return Member{}
}

// Membership says whose word counts. It changes in two records: a joint one
// that needs a majority of Voters and of Outgoing, and, once that has committed,
// one with Voters alone. The zero value belongs to a node that has no history.
type Membership struct {
	Zxid     Zxid // of its record
	Cluster  uint64
	Voters   []Voter
	Outgoing []Voter

	// Version is the zxid at which Seats last changed. An admission keeps it.
	Version Zxid
	// Members lists the members, and Leaving those that a joint membership drops.
	Members, OutgoingMembers []Member

	InForce Versions
	Lineage Lineage

	// required, if set, is the only quorum. A founding membership has it until it is proposed.
	required []Voter
}

// founded is false on a node that is empty, and on one whose state is restored but has no voters yet.
func (m *Membership) founded() bool  { return len(m.Voters) > 0 }
func (m *Membership) restored() bool { return m.Zxid != 0 && !m.founded() }

// successor returns a membership for the next record, with the same voters and no outgoing ones.
func (m *Membership) successor() Membership {
	return Membership{Cluster: m.Cluster, Voters: m.Voters, Version: m.Version, Members: m.Members, InForce: m.InForce, Lineage: m.Lineage}
}

// everyVoter may name a voter twice.
func (m *Membership) everyVoter() []Voter {
	if m.Outgoing == nil {
		return m.Voters
	}
	return slices.Concat(m.Voters, m.Outgoing)
}

func (m *Membership) voter(id int) Voter {
	for _, v := range m.Voters {
		if v.ID == id {
			return v
		}
	}
	return Voter{ID: id}
}

func (m *Membership) counts(who Voter) bool {
	return slices.Contains(m.Voters, who) || slices.Contains(m.Outgoing, who) || slices.Contains(m.required, who)
}

// seats reports whether id is a voter, on whichever disk.
func (m *Membership) seats(id int) bool {
	is := func(v Voter) bool { return v.ID == id }
	return slices.ContainsFunc(m.Voters, is) || slices.ContainsFunc(m.Outgoing, is) || slices.ContainsFunc(m.required, is)
}

// agreed returns the greatest value that a quorum has reached, or 0.
func (m *Membership) agreed(reached func(Voter) int64) int64 {
	if m.required != nil {
		return reachedByAllBut(0, m.required, reached)
	}
	agreed := reachedByAllBut((len(m.Voters)-1)/2, m.Voters, reached)
	if len(m.Outgoing) > 0 {
		agreed = min(agreed, reachedByAllBut((len(m.Outgoing)-1)/2, m.Outgoing, reached))
	}
	return agreed
}

// reachedByAllBut returns the greatest value that all but a number of the voters have reached, or 0.
func reachedByAllBut(spared int, voters []Voter, reached func(Voter) int64) int64 {
	if len(voters) == 0 {
		return 0
	}
	values := make([]int64, 0, 8)
	for _, v := range voters {
		values = append(values, reached(v))
	}
	slices.Sort(values)
	return values[spared]
}

// quorum reports whether the members for whom is holds form a quorum.
func (m *Membership) quorum(is func(Voter) bool) bool {
	return m.agreed(func(v Voter) int64 {
		if is(v) {
			return 1
		}
		return 0
	}) > 0
}

// IsQuorum is quorum, for the checks.
func (m *Membership) IsQuorum(is func(Voter) bool) bool { return m.quorum(is) }

func (h *history) membership() *Membership { return &h.memberships[len(h.memberships)-1] }

// settled returns the last membership that is known to be committed.
func (h *history) settled() *Membership { return &h.memberships[h.membershipIndex(h.committed)] }

func (h *history) membershipAt(z Zxid) Membership { return h.memberships[h.membershipIndex(z)] }

func (h *history) membershipIndex(z Zxid) int {
	i := len(h.memberships) - 1
	for i > 0 && h.memberships[i].Zxid > z {
		i--
	}
	return i
}

// complete returns the last committed membership that is not half-way through a change.
func (h *history) complete() Membership {
	i := h.membershipIndex(h.committed)
	joint := h.memberships[i]
	if joint.Outgoing == nil {
		return joint
	}
	if i > 0 {
		return h.memberships[i-1]
	}
	// The snapshot was taken amid the change, so the joint membership is all that there is.
	before := joint.successor()
	before.Voters = joint.Outgoing
	before.Members = nil
	for _, s := range slices.Concat(joint.Members, joint.OutgoingMembers) {
		wasVoter := hasDisk(before.voter(s.ID))
		if wasVoter || s.Observer {
			s.Observer = !wasVoter
			before.Members = append(before.Members, s)
		}
	}
	slices.SortFunc(before.Members, func(a, b Member) int { return a.ID - b.ID })
	if joint.Version == joint.Zxid {
		before.Version--
	}
	return before
}

func (h *history) addMembership(r Record) error {
	m, err := ParseMembership(r)
	if err != nil {
		return err
	}
	// A repair may bring one that is not the last.
	if i := h.membershipIndex(m.Zxid); h.memberships[i].Zxid < m.Zxid {
		h.memberships = slices.Insert(h.memberships, i+1, m)
	}
	return nil
}

// ParseMembership reads a control record.
func ParseMembership(r Record) (m Membership, err error) {
	if err := new(msgpack.Codec).Decode(r.Data, &m); err != nil {
		return m, fmt.Errorf("membership record %v: %w", r.Zxid, err)
	}
	if m.Zxid != r.Zxid || len(m.Voters) == 0 {
		return m, fmt.Errorf("membership record %v is malformed", r.Zxid)
	}
	return m, nil
}

func (c *Core) self() Voter { return Voter{c.ID, c.identity.Disk} }

// admitted reports whether this node's word is enough in its seat, whatever becomes
// of the records that have not committed.
func (c *Core) admitted() bool {
	m := c.history.settled()
	return slices.Contains(m.Voters, c.self()) && (m.Outgoing == nil || slices.Contains(m.Outgoing, c.self()))
}

// electorate returns the membership that this node counts a quorum by.
func (c *Core) electorate() *Membership {
	founding := c.ballot.founding
	if c.lead != nil {
		founding = c.lead.founding
	}
	if founding != nil {
		return founding
	}
	return c.history.membership()
}
