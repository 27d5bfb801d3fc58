package core_test

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/zab/core"
)

type invariant string

// The invariants. All except the last are safety properties.
const (
	// No node meets a peer of another ensemble.
	oneEnsemble invariant = "one ensemble"
	// Discovery succeeds at most once in an epoch.
	oneLeader invariant = "one leader"
	// A zxid names one record, with one predecessor.
	oneRecord invariant = "one record"
	// All the records that any node considers committed belong to one history.
	agreement invariant = "agreement"
	// A disk's epochs never decrease, and its log is never truncated below its snapshot.
	durability invariant = "durability"
	// A node counts quorums by the last membership in its own history.
	loggedMembership invariant = "logged membership"
	// No disk that lacks a committed record could pass discovery.
	electable invariant = "electable"
	// A barrier passes only once the node has applied everything that had committed when it was asked for.
	freshBarrier invariant = "fresh barrier"
	// No core halts or panics, and a quorum commits once the faults stop.
	progress invariant = "progress"
)

type violation struct {
	invariant invariant
	detail    string
}

func (v violation) Error() string { return fmt.Sprintf("invariant %q: %s", v.invariant, v.detail) }

// violate ends the run. It panics, so that the steps need not return errors.
func violate(broken invariant, format string, args ...any) {
	panic(violation{broken, fmt.Sprintf(format, args...)})
}

// firstViolation runs steps of the harness, and returns the violation that ended them, if any.
func firstViolation(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = cause
		default:
			err = violation{progress, fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	steps()
	return nil
}

// A ledger is the global history against which the invariants are checked.
type ledger struct {
	records    map[core.Zxid]entry // every record that was ever sent or stored
	leaders    map[uint32]int      // the id of each epoch's leader
	committed  core.Zxid           // the greatest zxid that any node has committed
	membership core.Membership     // as of committed
	barriers   []core.Zxid         // for each barrier, the value of committed when it was asked for
}

// An entry is a record in the ledger, with the zxid of its predecessor.
type entry struct {
	previous core.Zxid
	data     string
}

func newLedger() *ledger {
	return &ledger{records: map[core.Zxid]entry{}, leaders: map[uint32]int{}}
}

func (l *ledger) clone() *ledger {
	clone := *l
	clone.records = maps.Clone(l.records)
	clone.leaders = maps.Clone(l.leaders)
	clone.barriers = slices.Clip(l.barriers)
	return &clone
}

// holds reports whether the history that ends at last includes z.
func (l *ledger) holds(last, z core.Zxid) bool {
	for last > z {
		last = l.records[last].previous
	}
	return last == z
}

// hasCommitted reports whether a record with the given data has committed.
func (l *ledger) hasCommitted(data string) bool {
	for z := l.committed; z != 0; z = l.records[z].previous {
		if l.records[z].data == data {
			return true
		}
	}
	return false
}

func (l *ledger) noteRecords(previous core.Zxid, records []core.Record) {
	for _, r := range records {
		e := entry{previous, string(r.Data)}
		known, ok := l.records[r.Zxid]
		if ok && known != e {
			violate(oneRecord, "two records have the zxid %s", r.Zxid)
		}
		l.records[r.Zxid] = e
		previous = r.Zxid
	}
}

// noteBarrier returns the id for a new barrier. Other questions have the id 0.
func (l *ledger) noteBarrier() uint64 {
	l.barriers = append(l.barriers, l.committed)
	return uint64(len(l.barriers))
}

// check runs after every step of a core.
func (c *cluster) check(n *node) {
	if c.ledger == nil {
		return
	}
	if err := n.core.Err(); err != nil {
		violate(progress, "node %d halts: %v", n.id, err)
	}
	p := n.core.Progress()
	if logged := n.membership().Zxid; logged > p.Last {
		violate(loggedMembership, "node %d uses the membership at %s, but its log ends at %s", n.id, logged, p.Last)
	}
	if p.Leads != 0 && p.Leads != n.leads {
		if other := c.ledger.leaders[p.Leads]; other != 0 {
			violate(oneLeader, "nodes %d and %d have both led epoch %d", other, n.id, p.Leads)
		}
		c.ledger.leaders[p.Leads] = n.id
	}
	n.leads = p.Leads
	c.checkCommit(n, p.Committed)
}

func (c *cluster) checkCommit(n *node, z core.Zxid) {
	l := c.ledger
	if !l.holds(max(z, l.committed), min(z, l.committed)) {
		violate(agreement, "node %d commits %s, and %s has committed on another branch", n.id, z, l.committed)
	}
	if z > l.committed {
		l.committed = z
		l.membership = n.core.MembershipAt(z)
		c.checkElectable()
	}
}

func (c *cluster) checkSent(messages []core.Message) {
	if c.ledger == nil {
		return
	}
	for _, m := range messages {
		if proposal, ok := m.Body.(*core.Proposal); ok {
			c.ledger.noteRecords(proposal.Prev, m.Records)
		}
	}
}

// checkJob runs before the job changes the disk.
func (c *cluster) checkJob(n *node, job core.Job) {
	if c.ledger == nil {
		return
	}
	d := &n.disk
	switch job.Kind {
	case core.Append:
		c.ledger.noteRecords(d.last(), job.Records)
	case core.Truncate:
		if job.Zxid < d.snapshot {
			violate(durability, "node %d truncates to %s, below its snapshot", n.id, job.Zxid)
		}
	case core.SaveEpochs:
		if job.Epochs.Accepted < d.epochs.Accepted || job.Epochs.Current < d.epochs.Current {
			violate(durability, "the epochs of node %d fall from %+v to %+v", n.id, d.epochs, job.Epochs)
		}
	}
}

// checkStoredMembership runs after a job. A core whose whole log is on its disk must have the same membership as
// it would have after a restart.
func (c *cluster) checkStoredMembership(n *node) {
	last := n.disk.last()
	if c.ledger == nil || n.core.Progress().Last != last {
		return
	}
	used := n.membership().Zxid
	stored := n.disk.membership().Zxid
	if used != stored {
		violate(loggedMembership, "node %d uses the membership at %s, but its disk has the one at %s", n.id, used, stored)
	}
}

// checkDelivery runs before the records of the delivery are applied.
func (c *cluster) checkDelivery(n *node, d core.Delivery, records []core.Record) {
	if c.ledger == nil {
		return
	}
	if d.After < d.Upto && len(records) == 0 {
		violate(progress, "node %d must apply the records after %s, but its disk lacks them", n.id, d.After)
	}
	applied := n.core.Progress().Applied
	for _, a := range d.Answers {
		if a.ID != 0 && applied < c.ledger.barriers[a.ID-1] {
			violate(freshBarrier, "a barrier passes on node %d at %s, before %s",
				n.id, applied, c.ledger.barriers[a.ID-1])
		}
	}
}

// checkElectable examines every disk, including replaced ones. It reports a violation as soon as a committed write
// could be lost, without waiting for a run to hit the crashes and the election that would lose it.
func (c *cluster) checkElectable() {
	if c.ledger == nil {
		return
	}
	for _, n := range c.nodes {
		for d := range n.disks {
			if !c.ledger.holds(d.last(), c.ledger.committed) && c.couldPassDiscovery(d) {
				violate(electable, "disk %d of node %d ends at %s, lacks the committed %s, and could be elected",
					d.id, n.id, d.last(), c.ledger.committed)
			}
		}
	}
}

// couldPassDiscovery reports whether the disks that are not ahead of the candidate form a quorum of the
// candidate's own membership.
func (c *cluster) couldPassDiscovery(candidate *disk) bool {
	members := candidate.membership()
	return members.IsQuorum(func(voter core.Voter) bool {
		for d := range c.node(voter.ID).disks {
			if d.id == voter.Disk {
				return core.ComparePositions(d.position(), candidate.position()) <= 0
			}
		}
		return false
	})
}

// disks iterates over the node's old disks and its current one.
func (n *node) disks(yield func(*disk) bool) {
	for i := range n.oldDisks {
		if !yield(&n.oldDisks[i]) {
			return
		}
	}
	yield(&n.disk)
}

// membership returns the membership that a core would use if it started on this disk.
func (d *disk) membership() core.Membership {
	for _, r := range slices.Backward(d.log) {
		if r.Control && r.Zxid > d.snapshot {
			return membershipIn(r)
		}
	}
	return d.snapshotMembership
}

// decoded caches memberships by their encoding, because decoding would otherwise take most of a run's time.
var decoded sync.Map

func membershipIn(r core.Record) core.Membership {
	if m, ok := decoded.Load(string(r.Data)); ok {
		return m.(core.Membership)
	}
	m, err := core.ParseMembership(r)
	if err != nil {
		violate(progress, "%v", err)
	}
	decoded.Store(string(r.Data), m)
	return m
}
