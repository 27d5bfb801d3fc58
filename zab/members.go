package zab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

// A Member is one node of an ensemble.
type Member struct {
	ID int
	// Addr is where its peers find it. An observer needs none.
	Addr     string
	Observer bool
	// Note is kept with the membership for the application. It is at most 1 KiB.
	Note string
}

// A Membership is the members of an ensemble, by id.
type Membership struct {
	// Version grows with each change. It is 0 on a node that has not joined yet.
	Version int64
	Members []Member
}

const (
	maxMemberText = 1 << 10
	// proofTimeout is how long a new voter that serves has to close its lag and be dialled. It
	// outlasts one attempt to dial.
	proofTimeout = 3 * time.Second
)

// tidyMembers checks members, and returns them trimmed and by id.
func tidyMembers(members []Member) ([]Member, error) {
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	owners := map[string]int{}
	for i := range members {
		m := &members[i]
		switch m.Addr = strings.TrimSpace(m.Addr); {
		case m.ID < 1 || m.ID > maxID:
			return nil, fmt.Errorf("an id must be from 1 to %d, but one is %d", maxID, m.ID)
		case i > 0 && members[i-1].ID == m.ID:
			return nil, fmt.Errorf("node %d comes twice", m.ID)
		case len(m.Addr) > maxMemberText || len(m.Note) > maxMemberText:
			return nil, fmt.Errorf("node %d has an address or a note of over %d bytes", m.ID, maxMemberText)
		case m.Addr == "" && !m.Observer:
			return nil, fmt.Errorf("node %d has no address", m.ID)
		case m.Addr != "" && owners[m.Addr] != 0:
			return nil, fmt.Errorf("nodes %d and %d have the same address %q", owners[m.Addr], m.ID, m.Addr)
		}
		owners[m.Addr] = m.ID
	}
	if core.VoterIDs(seatsOf(members)) == nil {
		return nil, errors.New("there is no voter")
	}
	return members, nil
}

func seatsOf(members []Member) (seats []core.Member) {
	for _, m := range members {
		seats = append(seats, core.Member(m))
	}
	return seats
}

func (c *Config) membershipOf(stored *core.Membership) Membership {
	m := Membership{Version: int64(stored.Version)}
	for _, s := range stored.Members {
		if s.Addr == "" && !s.Observer { // it was standalone
			s.Addr = c.Peers[s.ID]
			if i := slices.IndexFunc(c.Founders, func(f Member) bool { return f.ID == s.ID }); i >= 0 {
				s.Note = cmp.Or(s.Note, c.Founders[i].Note)
			}
		}
		m.Members = append(m.Members, Member(s))
	}
	return m
}

// Members returns the membership as far as this node knows. A change shows once it is complete.
func (r *Replicator) Members() Membership {
	complete := r.replica.Report().CompleteMembership
	return r.cfg.membershipOf(&complete)
}

// ChangeMembers gives the ensemble the members that edit makes of the present ones, and
// returns once the change is complete. It needs [Config.DynamicMembership]. If another
// change comes between, it calls edit again. An error from edit ends it.
//
// Start a new voter first, with Peers that list the present voters and itself: it catches
// up as an observer. The change is refused with [ErrNoNewQuorum] unless each voter that is new,
// or has a new address, has caught up and has been dialled there by a majority of the others.
// A node that is removed goes on as an observer until it is stopped.
func (r *Replicator) ChangeMembers(ctx context.Context, edit func(Membership) ([]Member, error)) (Membership, error) {
	if !r.cfg.DynamicMembership || len(r.cfg.Peers) == 0 {
		return Membership{}, ErrStaticMembership
	}
	var asked *core.Change
	for {
		// After a flush, what was asked before has either been logged or been lost.
		if err := r.pass(ctx, (*Link).Flush); err != nil {
			if asked != nil {
				err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
			}
			return Membership{}, err
		}
		now := r.replica.Report().CommittedMembership
		ours := asked != nil && slices.Equal(now.Members, asked.Members)
		switch {
		case now.Outgoing != nil && now.Version == now.Zxid && !ours:
			return Membership{}, ErrChangeInProgress
		case now.Outgoing != nil: // its second record is on its way
			continue
		case ours:
			return r.cfg.membershipOf(&now), nil
		}
		members, err := edit(r.cfg.membershipOf(&now))
		if err != nil {
			return Membership{}, err
		}
		if members, err = tidyMembers(members); err != nil {
			return Membership{}, fmt.Errorf("%w: %w", ErrBadMembers, err)
		}
		if asked = (&core.Change{From: now.Version, Members: seatsOf(members)}); slices.Equal(now.Members, asked.Members) {
			return r.cfg.membershipOf(&now), nil
		}
		if err := r.request(ctx, *asked); err != nil {
			return Membership{}, err
		}
	}
}

// request returns an error only for a refusal that would come again. It repeats the request
// while a new voter catches up, and while the others try its address.
func (r *Replicator) request(ctx context.Context, change core.Change) error {
	deadline := time.Now().Add(proofTimeout)
	for {
		verdict, err := r.askLeader(ctx, func(link *replica.Link, done func(core.Reply)) error { return link.Change(change, done) })
		if errors.Is(err, errNoVerdict) {
			return nil // the next flush tells
		} else if err != nil {
			return err
		}
		temporary := verdict.Decision == core.Lagging || verdict.Decision == core.Unreached
		if !temporary || time.Now().After(deadline) || !pause(ctx) {
			return refusal(verdict, change.Members)
		}
	}
}

func refusal(v core.Reply, seats []core.Member) error {
	switch v.Decision {
	case core.NoQuorum:
		return ErrNoNewQuorum
	case core.Static:
		return ErrStaticMembership
	case core.Absent:
		return fmt.Errorf("%w: node %d is not running, or has not caught up with the leader", ErrNoNewQuorum, v.Node)
	case core.Lagging:
		return fmt.Errorf("%w: node %d does not keep up with the leader", ErrNoNewQuorum, v.Node)
	case core.Unreached:
		return fmt.Errorf("%w: a majority of the voters cannot reach node %d at %q", ErrNoNewQuorum, v.Node, core.FindMember(seats, v.Node).Addr)
	}
	return nil
}

// errNoVerdict means that the leader may or may not have acted on a request.
var errNoVerdict = errors.New("the leader did not answer")

func (r *Replicator) askLeader(ctx context.Context, ask func(*replica.Link, func(core.Reply)) error) (core.Reply, error) {
	link, err := r.Link(ctx)
	if err != nil {
		return core.Reply{}, err
	}
	verdicts := make(chan core.Reply, 1)
	err = link.await(ctx, func(done func()) error {
		return ask(link.inner, func(v core.Reply) {
			verdicts <- v
			done()
		})
	})
	if err != nil {
		return core.Reply{}, errNoVerdict
	}
	return <-verdicts, nil
}

// ClusterID returns the random id that the ensemble got at its founding, or 0 until
// this node has joined one. Nodes with different ids refuse each other. An ensemble that starts
// from a backup, or from copies of most of its directories, gets a new one.
func (r *Replicator) ClusterID() uint64 { return r.replica.Report().Membership.Cluster }

// Lacks reports whether z can only be a record that was lost when this ensemble started from a
// backup, or from copies of its directories: it is later than they were, and earlier than that
// start. Whoever has seen such a record knows of a state that no longer exists.
func (r *Replicator) Lacks(z txnlog.Zxid) bool {
	return r.replica.Report().CommittedMembership.Lineage.Lacks(z)
}
