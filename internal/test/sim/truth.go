package sim

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

type zxid = txnlog.Zxid

// truth is what an onlooker of all the nodes knows about replication. The records
// ever made form a tree, and a history is the path from its root to a last zxid.
type truth struct {
	*world
	epochs     []*epoch // by ascending number
	committed  zxid
	membership core.Membership // the last that committed
}

type epoch struct {
	number uint32
	leader int
	// initial is the history that the leader had when it got past discovery.
	initial     zxid
	records     []txnlog.Record    // by counter - 1
	memberships []*core.Membership // those among the records
	// committed is the furthest that this epoch's leader has committed.
	committed zxid
	// established means that a quorum has adopted it. What its initial history left
	// out is then lost for good, which a flush relies on.
	established bool
}

func (t *truth) init(w *world) { t.world = w }

func (t *truth) epoch(number uint32) *epoch {
	i, found := slices.BinarySearchFunc(t.epochs, number, func(e *epoch, number uint32) int { return cmp.Compare(e.number, number) })
	if !found {
		t.epochs = slices.Insert(slices.Clip(t.epochs), i, &epoch{number: number})
	}
	return t.epochs[i]
}

// startFrom makes a restored snapshot the first committed record.
func (t *truth) startFrom(z zxid) {
	e := t.epoch(z.Epoch())
	e.records = []txnlog.Record{{Zxid: z}}
	e.committed = z
	t.committed = z
}

func (t *truth) record(z zxid) *txnlog.Record { return &t.epoch(z.Epoch()).records[z.Counter()-1] }

func (t *truth) before(z zxid) zxid {
	if z.Counter() > 1 {
		return z - 1
	}
	return t.epoch(z.Epoch()).initial
}

// meet returns the last record that two histories share.
func (t *truth) meet(a, b zxid) zxid {
	for a.Epoch() != b.Epoch() {
		a, b = min(a, b), t.epoch(max(a, b).Epoch()).initial
	}
	return min(a, b)
}

func (t *truth) holds(history, z zxid) bool { return t.meet(history, z) == z }

// witness checks records that a node sends or stores after prev.
func (t *truth) witness(n *node, prev zxid, records []txnlog.Record) zxid {
	for _, r := range records {
		e := t.epoch(r.Zxid.Epoch())
		if int(r.Zxid.Counter()) == len(e.records)+1 && e.leader == n.id {
			e.records = append(e.records, r)
			if r.Control {
				m, err := core.ParseMembership(r)
				must(err)
				e.memberships = append(e.memberships, &m)
			}
		}
		if int(r.Zxid.Counter()) > len(e.records) || t.before(r.Zxid) != prev {
			t.failf(3, "node %d has %v after %v", n.id, r.Zxid, prev)
		}
		t.checkContent(n, &r)
		prev = r.Zxid
	}
	return prev
}

func (t *truth) checkContent(n *node, r *txnlog.Record) {
	if known := t.record(r.Zxid); known.Time != r.Time || known.Control != r.Control || !bytes.Equal(known.Data, r.Data) {
		t.failf(3, "node %d has another record %v than its leader made", n.id, r.Zxid)
	}
}

// checkTask returns what the disk will hold after a task.
func (t *truth) checkTask(d *disk, task replica.Task) promises {
	n, next := d.node, d.promises
	if task.Snapshots != 0 && (!t.holds(t.committed, task.Snapshots) || task.Snapshots > n.process.seen.Applied) {
		t.failf(9, "node %d takes a snapshot at %v, which it has not applied", n.id, task.Snapshots)
	}
	switch job := task.Job; {
	case task.Installs != 0:
		t.checkNotRolledBack(d)
		if next.last = task.Installs; !t.holds(t.committed, next.last) {
			t.failf(9, "node %d installs a snapshot at %v, which has not committed", n.id, next.last)
		}
	case job == nil || job.Kind == core.SaveIdentity:
		return next
	case job.Kind == core.Append:
		t.checkNotRolledBack(d)
		next.last = t.witness(n, d.last, job.Records)
	case job.Kind == core.Truncate:
		next.last = job.Zxid
	default:
		next.Epochs = job.Epochs
	}
	t.tracef(n, "stores %+v", next)
	t.checkPromises(n, d.promises, next)
	if d.last == 0 && next.last != 0 {
		t.checkFirstHistory(d, next.last)
	}
	return next
}

func (t *truth) checkPromises(n *node, old, next promises) {
	if next.Accepted < old.Accepted || next.Current < old.Current || next.Current > next.Accepted || next.last.Epoch() > next.Accepted {
		t.failf(2, "node %d goes from %+v to %+v", n.id, old, next)
	}
	if initial := t.epoch(next.Current).initial; next.Current != old.Current && !t.holds(next.last, initial) {
		t.failf(6, "node %d adopts epoch %d with %v, short of its initial history %v", n.id, next.Current, next.last, initial)
	}
	if t.holds(next.last, old.last) {
		return
	}
	for _, e := range t.epochs {
		if held := t.meet(old.last, e.committed); e.number <= next.Accepted && !t.holds(next.last, held) {
			t.failf(5, "node %d drops the committed record %v", n.id, held)
		}
	}
}

// checkMessages checks that what a node says would be true if its power went now.
func (t *truth) checkMessages(p *process, messages []core.Message) {
	d := p.disk
	position := core.Position{Epoch: d.Current, Last: d.last}
	var latest *core.Heartbeat
	for _, m := range messages {
		honest, current := true, m.SyncAttempt == p.seen.SyncAttempt
		switch body := m.Body.(type) {
		case *core.Heartbeat:
			if latest = body; body.NodeState.Established {
				t.establish(p, body.NodeState.Accepted)
			}
		case *core.LeaderInfo:
			honest = body.Epoch <= d.Accepted
		case *core.AckEpoch:
			honest = !current || body.Position == position && p.seen.Follows == d.Accepted
		case *core.Ack:
			honest = t.holds(d.last, body.Durable) && (!body.Synced || d.Current == p.seen.Follows)
		case *core.Proposal:
			t.witness(p.node, body.Prev, m.Records)
		}
		if !honest {
			t.failf(8, "node %d sends %s while its disk holds %+v", p.id, describe(m), d.promises)
		}
	}
	if latest != nil && latest.NodeState.Idle && latest.NodeState.Position != position {
		t.failf(8, "node %d votes with %+v while its disk holds %+v", p.id, latest.NodeState.Position, position)
	}
}

func (t *truth) checkProgress(p *process) {
	now := p.replica.Progress()
	if now == p.seen {
		return
	}
	if now.Leads != 0 {
		t.checkLeader(p, now)
	}
	// A leader may commit and step down in one step.
	if p.seen.Leads != 0 && now.Committed != p.seen.Committed {
		t.epoch(p.seen.Leads).committed = now.Committed
		t.checkEpochs()
		t.commit(now.Committed)
	}
	if !t.holds(t.committed, now.Committed) {
		t.failf(4, "node %d takes %v for committed, but the leaders have committed %v", p.id, now.Committed, t.committed)
	}
	if now.Applied < p.seen.Applied || now.Applied > now.Committed || !t.holds(p.disk.last, now.Applied) {
		t.failf(9, "node %d has applied %v, with %v committed and %v durable", p.id, now.Applied, now.Committed, p.disk.last)
	}
	p.seen = now
}

func (t *truth) checkLeader(p *process, now core.Progress) {
	e := t.epoch(now.Leads)
	if now.Leads != p.seen.Leads {
		if now.Last == 0 && t.committed != 0 {
			t.failf(16, "node %d founds a second ensemble", p.id)
		}
		if e.leader != 0 {
			t.failf(1, "node %d leads epoch %d, as node %d did", p.id, now.Leads, e.leader)
		}
		e.leader, e.initial = p.id, now.Last
		t.checkEpochs()
	}
	if now.Last != e.initial && now.Applied < e.initial {
		t.failf(7, "node %d proposes %v before it has applied %v", p.id, now.Last, e.initial)
	}
}

func (t *truth) establish(leader *process, number uint32) {
	if e := t.epoch(number); !e.established {
		e.established = true
		t.checkEpochs()
		t.continueCoup(leader.node)
	}
}

// checkEpochs checks that each initial history holds all that earlier epochs commit,
// and nothing that they have left out.
func (t *truth) checkEpochs() {
	var committed zxid
	settled := &epoch{} // the latest established epoch so far
	for _, e := range t.epochs {
		number := e.number
		if e.leader != 0 && !t.holds(e.initial, committed) {
			t.failf(5, "epoch %d starts from %v, without the committed record %v", number, e.initial, committed)
		}
		if e.leader != 0 && e.initial.Epoch() < settled.number && e.initial != settled.initial {
			t.failf(5, "epoch %d starts from %v, which epoch %d had left out", number, e.initial, settled.number)
		}
		if committed = max(committed, e.committed); e.established {
			settled = e
		}
	}
}

func (t *truth) commit(z zxid) {
	if t.holds(t.committed, z) {
		return
	}
	if !t.holds(z, t.committed) {
		t.failf(4, "%v commits, and does not follow from %v", z, t.committed)
	}
	if holders, voters := t.holders(z); holders <= voters/2 {
		t.failf(5, "%v commits, and is durable on %d of the %d voters' disks", z, holders, voters)
	}
	var fresh []*txnlog.Record
	for at := z; at != t.committed; at = t.before(at) {
		fresh = append(fresh, t.record(at))
	}
	t.tracef(nil, "%v is committed", z)
	t.committed = z
	for i := len(fresh) - 1; i >= 0; i-- {
		if t.result.Commits++; fresh[i].Control {
			t.commitMembership(t.membershipAt(fresh[i].Zxid))
		} else {
			t.ledger.apply(fresh[i])
		}
	}
	t.checkElectable()
}
