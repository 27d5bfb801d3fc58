package sim

import (
	"encoding/binary"
	"io"
	"sort"

	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// The ledger applies each record as it commits, and notes what it did. Replicas and
// clients are checked against it.
type ledger struct {
	*world
	machine *state.Machine
	rows    []row
	// versions holds the zxid of each change to the register, the data of "/".
	versions []int64
	writes   []*operation     // by the number in their data
	present  map[int64]uint64 // each live session's attachment, by the records alone
	changes  changeLog
	leases
}

type row struct {
	zxid   zxid
	digest uint64
}

func (l *ledger) init(w *world) {
	*l = ledger{world: w, machine: state.New(), versions: []int64{0}, present: map[int64]uint64{}}
	l.changes = newChangeLog()
	l.leases = newLeases()
	l.rows = []row{{0, l.machine.Digest()}}
}

func (l *ledger) startFrom(restored *state.Machine) {
	l.machine = restored
	l.rows = []row{{zxid(restored.Zxid), restored.Digest()}}
}

func (l *ledger) apply(entry *txnlog.Record) {
	var r zkops.Record
	var out state.Outcome
	must(r.Decode(entry.Data))
	l.machine.Apply(entry, &r, &out)
	l.rows = append(l.rows, row{entry.Zxid, l.machine.Digest()})
	l.changes.add(int64(entry.Zxid), out.Changes)
	switch r.Opcode {
	case zkops.OpCreateSession, zkops.OpResumeSession:
		if s, ok := l.machine.Sessions.Find(r.Token); ok && out.Err == nil {
			if previous := l.present[s.ID]; previous != 0 && previous != r.Token {
				l.reach(sessionMoved)
			}
			l.present[s.ID] = r.Token
		}
	case zkops.OpExpireSession, zkops.OpCloseSession:
		if !out.Skipped {
			l.endSession(&r)
		}
	case zkops.OpDeleteContainer:
		if out.Err == nil {
			l.reach(reaped)
		}
	default:
		l.applyWrite(int64(entry.Zxid), &r, &out)
	}
}

func (l *ledger) endSession(r *zkops.Record) {
	delete(l.present, r.Session)
	if left := l.machine.Tree.Ephemerals(r.Session); len(left) > 0 {
		l.failf(10, "session %#x is over, and still owns %q", r.Session, left)
	}
	if r.Opcode == zkops.OpExpireSession {
		l.noteExpiry(r.Session, r.Token)
	}
}

func (l *ledger) applyWrite(z int64, r *zkops.Record, out *state.Outcome) {
	if r.Opcode == zkops.OpMulti {
		r.Op = r.Ops[0]
	}
	op := l.writes[binary.BigEndian.Uint32(r.Op.Data)]
	switch {
	case out.Skipped && l.present[r.Session] != r.Token:
		l.reach(lateWrite)
	case out.Skipped:
		l.reach(resend)
	case op.zxid != 0:
		l.failf(14, "write %d is applied at %v and again at %v", op.number, zxid(op.zxid), zxid(z))
	case l.present[r.Session] != r.Token:
		l.failf(14, "write %d is applied at %v, after its attachment has ended", op.number, zxid(z))
	case op.refused:
		l.failf(14, "write %d is applied at %v, after its caller was told that it never would be", op.number, zxid(z))
	case op.previous != nil && op.previous.zxid == 0:
		l.failf(11, "write %d is applied before its session's write %d", op.number, op.previous.number)
	default:
		op.zxid, op.outcome = z, out.Err
		if op.path = out.Result.Path; out.Err == nil && r.Op.Kind == tree.SetData {
			l.versions = append(l.versions, z)
		}
	}
}

// versionAt returns the register's mzxid as of z.
func (l *ledger) versionAt(z int64) int64 {
	return l.versions[sort.Search(len(l.versions), func(i int) bool { return l.versions[i] > z })-1]
}

// A watchedMachine checks what a replica feeds to the product's state machine.
type watchedMachine struct {
	*pipeline.Pipeline
	node    *node
	row     int // of the ledger, where the replica is
	version int // of the rules, as the replica last set it
}

func (m *watchedMachine) Apply(batch []txnlog.Record) error {
	n := m.node
	for i := range batch {
		if m.row++; m.row >= len(n.ledger.rows) || n.ledger.rows[m.row].zxid != batch[i].Zxid {
			n.failf(4, "node %d applies %v, which is not the committed record after %v", n.id, batch[i].Zxid, n.ledger.rows[m.row-1].zxid)
		}
		n.truth.checkContent(n, &batch[i])
		m.checkVersion(batch[i].Zxid)
	}
	err := m.Pipeline.Apply(batch)
	m.checkDigest()
	return err
}

func (m *watchedMachine) Restore(r io.Reader) error {
	install := func() error { return m.Pipeline.Restore(r) }
	if err := m.node.checkWatchesAcross(m.Pipeline, install); err != nil {
		return err
	}
	rows, z := m.node.ledger.rows, zxid(m.Zxid())
	if m.row = sort.Search(len(rows), func(i int) bool { return rows[i].zxid > z }) - 1; rows[m.row].zxid != z {
		m.node.failf(9, "node %d restores the state at %v, which has not committed", m.node.id, z)
	}
	m.checkDigest()
	return nil
}

func (m *watchedMachine) checkVersion(z zxid) {
	inForce := m.node.truth.membershipAt(z).InForce.OrFirst().Machine
	if m.version != inForce {
		m.node.failf(18, "node %d applies %v by the rules of version %d, and version %d is in force", m.node.id, z, m.version, inForce)
	}
}

func (m *watchedMachine) checkDigest() {
	if want := m.node.ledger.rows[m.row]; m.Digest() != want.digest {
		m.node.failf(10, "node %d has another state at %v", m.node.id, want.zxid)
	}
}
