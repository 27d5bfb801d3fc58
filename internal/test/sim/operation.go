package sim

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// An operation is one call, with what the checks need to know of it.
type operation struct {
	backend.Call
	visit *visit
	done  bool
	// previous and next are the session's writes on either side.
	previous, next *operation
	// floor is what a read must see: all that was committed when it began if it is
	// linearizable, and else all that its session had seen or synced with.
	floor int64

	// For a write, from the ledger.
	number  int
	zxid    int64
	outcome error
	path    string
	refused bool
}

// Completed implements [backend.Receiver].
func (op *operation) Completed() {
	op.done = true
	op.visit.noteReply(&op.Call)
}

func (v *visit) submit(req backend.Request) *operation {
	w := v.process.world
	op := &operation{visit: v, previous: v.newest, floor: max(v.seen, v.synced)}
	op.Request = req
	op.Receiver = op
	switch {
	case req.Opcode.IsWrite():
		op.number, w.ledger.writes = len(w.ledger.writes), append(w.ledger.writes, op)
		data := make([]byte, 4+w.rand.IntN(w.plan.padding+1))
		for i := 0; i+4 <= len(data); i += 4 {
			binary.BigEndian.PutUint32(data[i:], uint32(op.number))
		}
		if op.Op.Data = data; req.Opcode == zkops.OpMulti {
			op.Ops[0].Data = data
		}
		for _, earlier := range v.pending {
			if earlier.next == nil {
				earlier.next = op
			}
		}
		v.newest = op
	case req.Linearizable:
		op.floor = int64(w.truth.committed)
	case req.Opcode == zkops.OpSync:
		v.synced = int64(w.truth.committed)
	}
	v.pending = append(v.pending, op)
	v.session.Submit(context.Background(), &op.Call)
	return op
}

func (v *visit) checkWrite(op *operation) {
	w := v.process.world
	switch {
	case errors.Is(op.Err, backend.ErrOutcomeUnknown):
		if !v.state.Final() {
			w.reach(resultSkipped)
			if op.zxid == 0 {
				w.failf(14, "write %d is given up while its session lives", op.number)
			}
		}
	case op.zxid == 0:
		if op.refused = true; op.Err == nil || !v.state.Final() {
			w.failf(14, "write %d returns %v, and has not been applied", op.number, op.Err)
		}
	case (op.Err == nil) != (op.outcome == nil) || op.Err != nil && op.Err.Error() != op.outcome.Error() || op.Path != op.path:
		w.failf(14, "write %d returns %q, %v, but gave %q, %v", op.number, op.Path, op.Err, op.path, op.outcome)
	case op.Err == nil && op.Opcode != zkops.OpMulti && op.Stat.Mzxid != op.zxid:
		w.failf(14, "write %d at %v returns the result of %v", op.number, zxid(op.zxid), zxid(op.Stat.Mzxid))
	default:
		v.seen = max(v.seen, op.zxid)
	}
}

func (v *visit) checkRead(op *operation) {
	w, got := v.process.world, op.Stat.Mzxid
	excused := op.Opcode != zkops.OpSync && (errors.Is(op.Err, backend.ErrSuspended) || errors.Is(op.Err, backend.ErrConnectionLost))
	missing := op.Op.Path != "/" && errors.Is(op.Err, tree.ErrNoNode)
	if op.Err != nil && !excused && !missing && !v.state.Final() {
		w.failf(14, "a read on node %d fails with %v while its session lives", v.process.id, op.Err)
	}
	if op.Err != nil || op.Opcode != zkops.OpGetData || op.Op.Path != "/" {
		return
	}
	if op.previous != nil {
		op.floor = max(op.floor, op.previous.zxid)
	}
	switch {
	case w.ledger.versionAt(got) != got:
		w.failf(11, "a read on node %d sees %v, which never set the register", v.process.id, zxid(got))
	case got < w.ledger.versionAt(op.floor):
		w.failf(11, "a read on node %d (linearizable: %t) sees %v, and misses %v", v.process.id, op.Linearizable, zxid(got), zxid(w.ledger.versionAt(op.floor)))
	case op.next != nil && op.next.zxid != 0 && got >= op.next.zxid:
		w.failf(11, "a read on node %d sees %v, and its session's later write is %v", v.process.id, zxid(got), zxid(op.next.zxid))
	}
	v.seen = max(v.seen, got)
}
