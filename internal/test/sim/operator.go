package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// An operator keeps each node's list, and changes the voters: by request if the membership
// is dynamic, and else by restarting each node with a new list, in any order and at any pace.
// A list is brought up to date only where the manual says that it must be.
type operator struct {
	*world
	wanted []int // the voters
	// from is the version that was there when the operator last wanted a change, or 0.
	from   zxid
	asking bool
}

func (o *operator) init(w *world) {
	o.world = w
	for id := 1; id <= w.plan.voters; id++ {
		o.wanted = append(o.wanted, id)
	}
}

// seatsFor returns seats at the nodes' present addresses.
func (w *world) seatsFor(ids []int) (seats []core.Member) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		seats = append(seats, core.Member{ID: id, Addr: w.nodes[id-1].addr})
	}
	return seats
}

func (o *operator) reseat() bool {
	members := o.truth.membership
	if members.Zxid == 0 || len(o.strays()) > 0 || slices.ContainsFunc(o.nodes, func(n *node) bool { return n.disk.inDoubt() || n.seatAtRisk }) {
		return false
	}
	ids := o.rand.Perm(len(o.nodes))[:1+o.rand.IntN(min(len(o.nodes), 5))]
	for i := range ids {
		ids[i]++
	}
	slices.Sort(ids)
	if slices.Equal(ids, core.VoterIDs(members.Members)) || !o.recordsAddresses() ||
		!o.isQuorumEverywhere(o.intact) || !o.withPresentDisks(ids).IsQuorum(o.intact) {
		return false
	}
	o.wanted = ids
	o.from = members.Version
	o.tracef(nil, "the operator wants the voters %v", ids)
	if !o.plan.dynamic {
		o.editLists(o.nodes)
		return true
	}
	o.keepAsking()
	return true
}

// editLists gives nodes the right list, and restarts each of them soon.
func (o *operator) editLists(nodes []*node) {
	for _, n := range nodes {
		n.list = o.seatsFor(o.wanted)
		o.after(o.between(0, time.Second), nil, func() {
			if n.process != nil && !slices.Equal(n.process.seats, n.list) {
				n.stop(closed)
			}
		})
	}
}

func (o *operator) keepAsking() {
	if !o.asking {
		o.asking = true
		o.ask()
	}
}

func (o *operator) ask() {
	if o.done() {
		o.asking = false
		return
	}
	if p := pick(o.world, o.nodes...).process; p != nil {
		o.after(0, p, func() {
			if link, _ := p.replica.Link(); link != nil {
				change := core.Change{From: p.replica.Report().CommittedMembership.Version, Members: o.seatsFor(o.wanted)}
				_ = link.Change(change, func(core.Reply) {})
			}
		})
	}
	o.after(o.between(0, 100*time.Millisecond), nil, o.ask)
}

// recordsAddresses reports whether the committed membership has each voter where it is.
func (o *operator) recordsAddresses() bool {
	seats := o.truth.membership.Members
	return slices.Equal(seats, o.seatsFor(core.VoterIDs(seats)))
}

// done reports whether the membership is the wanted one, and nothing can make it another.
func (o *operator) done() bool {
	members := o.truth.membership
	if members.Version == o.from || members.Outgoing != nil || !slices.Equal(members.Members, o.seatsFor(o.wanted)) {
		return false
	}
	return !slices.ContainsFunc(o.nodes, func(n *node) bool {
		if o.truth.membershipAt(n.disk.last).Zxid > members.Zxid {
			return true
		}
		p := n.process
		if p == nil {
			return !o.plan.dynamic && !slices.Equal(core.VoterIDs(n.list), o.wanted)
		}
		return p.replica.Report().Membership.Zxid > members.Zxid || !o.plan.dynamic && !slices.Equal(core.VoterIDs(p.seats), o.wanted)
	})
}

// notes returns those that would survive a power cut now.
func (d *disk) notes() core.Notes {
	stored, err := txnlog.ReadNotes(dataDir, txnlog.Options{FS: d.mem.AfterCrash(nil)})
	must(err)
	return core.ParseNotes(stored)
}

// avoidSecondBootstrap is for a node that is about to start. If it and all that it lists are
// empty and have heard of nothing, no design could keep them from founding an ensemble while
// the others are out of reach. The operator then lists the present voters too.
func (o *operator) avoidSecondBootstrap(n *node) {
	voters := core.VoterIDs(o.truth.membership.Members)
	knowsBetter := func(s core.Member) bool {
		d := o.nodes[s.ID-1].disk
		return d.last != 0 || d.notes().Cluster != 0
	}
	if n.disk.last == 0 && voters != nil && !n.loneFounder && !slices.ContainsFunc(n.list, knowsBetter) {
		n.list = o.seatsFor(slices.Concat(voters, o.wanted))
	}
}

// tidy runs on each tick of the calm. It mends the lists that the product cannot do without.
func (o *operator) tidy() {
	voters := o.truth.membership.Members
	for _, n := range o.nodes {
		if n.process == nil || voters == nil {
			continue
		}
		dialled := core.FindMember(voters, n.id).ID != 0 && n.process.listening
		stranded := !dialled && !slices.ContainsFunc(n.process.diallers, func(d *dialler) bool {
			return core.FindMember(voters, d.ID).ID != 0 && o.nodes[d.ID-1].addr == d.Addr && !o.nodes[d.ID-1].held
		})
		// A voter that does not know its address cannot show that a stray has taken its connections.
		stranded = stranded || !dialled && slices.ContainsFunc(o.strays(), func(stray *node) bool { return stray.id == n.id })
		link, _ := n.process.replica.Link()
		switch {
		case stranded && link == nil:
			n.relist(slices.Concat(core.VoterIDs(voters), o.wanted))
		case !o.plan.dynamic && link != nil && !slices.Equal(core.VoterIDs(n.list), o.wanted):
			n.relist(o.wanted)
		}
	}
}

func (n *node) relist(ids []int) {
	if list := n.seatsFor(ids); !slices.Equal(list, n.list) {
		n.list = list
		n.stop(closed)
		n.start()
	}
}
