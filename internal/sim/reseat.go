package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/core"
)

// An operator changes the voters: by request if the membership is dynamic, and else by
// restarting each node with a new list, in any order and at any pace.
type operator struct {
	*world
	wanted []core.Seat
	// from is the version that was there when wanted was chosen.
	from zxid
}

func seatsFor(ids []int) (seats []core.Seat) {
	for _, id := range slices.Sorted(slices.Values(ids)) {
		seats = append(seats, core.Seat{ID: id, Addr: fmt.Sprint("n", id)})
	}
	return seats
}

func (o *operator) init(w *world) {
	o.world = w
	for id := 1; id <= w.plan.voters; id++ {
		o.wanted = append(o.wanted, core.Seat{ID: id, Addr: fmt.Sprint("n", id)})
	}
}

// reseat waits until every node holds data, since a list of empty nodes founds an ensemble.
func (o *operator) reseat() bool {
	members := o.truth.membership
	if members.Zxid == 0 || slices.ContainsFunc(o.nodes, func(n *node) bool { return n.disk.last == 0 || n.disk.tainted }) {
		return false
	}
	ids := o.rand.Perm(len(o.nodes))[:1+o.rand.IntN(min(len(o.nodes), 5))]
	for i := range ids {
		ids[i]++
	}
	seats := seatsFor(ids)
	if slices.Equal(seats, members.Seats) {
		return false
	}
	o.wanted, o.from = seats, members.Version
	o.tracef(nil, "the operator wants the voters %v", core.VoterIDs(seats))
	if o.plan.dynamic {
		o.keepAsking(seats)
		return true
	}
	for _, n := range o.nodes {
		o.after(o.between(0, time.Second), nil, func() {
			if n.process != nil && !slices.Equal(n.process.seats, o.wanted) {
				n.stop(closed)
			}
		})
	}
	return true
}

func (o *operator) keepAsking(seats []core.Seat) {
	if !slices.Equal(seats, o.wanted) || o.done() {
		return
	}
	if p := pick(o.world, o.nodes...).process; p != nil {
		o.after(0, p, func() {
			if link, _ := p.replica.Link(); link != nil && slices.Equal(seats, o.wanted) {
				_ = link.Change(core.Change{From: p.replica.Report().Settled.Version, Seats: seats}, func(core.Verdict) {})
			}
		})
	}
	o.after(o.between(0, 200*time.Millisecond), nil, func() { o.keepAsking(seats) })
}

// done reports whether the membership is the wanted one, and nothing can make it another.
func (o *operator) done() bool {
	members := o.truth.membership
	if o.from == 0 {
		return true
	}
	return members.Version != o.from && members.Outgoing == nil && slices.Equal(members.Seats, o.wanted) &&
		!slices.ContainsFunc(o.nodes, func(n *node) bool {
			p := n.process
			return p == nil || p.replica.Report().Membership.Zxid != members.Zxid || !o.plan.dynamic && !slices.Equal(p.seats, o.wanted)
		})
}
