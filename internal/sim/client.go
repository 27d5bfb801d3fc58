package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/pipeline"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/tree"
)

// maxPending keeps a client within the budgets, since nothing here may wait.
const maxPending = 40

// A client uses one session after another, and moves them between nodes.
type client struct {
	*world
	visits []*visit // the last is the present one; the others have calls out
}

// A visit is one attachment, as its client sees it.
type visit struct {
	process *process
	session *pipeline.Session
	state   backend.State
	began   bool
	expired bool // by the ledger
	pending []*operation
	newest  *operation // the last write submitted
	// seen is the greatest zxid that the session has been shown, on any visit
	// that the client was still listening to.
	seen int64
	// synced is what had committed when the latest Sync was submitted.
	synced int64
}

func newClient(w *world) *client {
	c := &client{world: w}
	c.thinkAndAct()
	return c
}

func (c *client) present() *visit {
	if len(c.visits) == 0 {
		return nil
	}
	return c.visits[len(c.visits)-1]
}

func (c *client) thinkAndAct() {
	c.after(c.between(0, 2*c.plan.thinkTime), nil, func() {
		switch v := c.present(); {
		case c.calm:
			return
		case v == nil || v.state.Final():
			// A session whose node has gone is often resumed on another.
			if v == nil || v.state == backend.Expired || c.chance(0.3) || !c.move() {
				c.attach(pick(c.world, c.nodes...).process, pipeline.Hello{}, 0)
			}
		case v.state == backend.Suspended && c.chance(0.02):
			c.move()
		case v.began:
			c.after(0, v.process, func() { c.act(v) })
		}
		c.thinkAndAct()
	})
}

func (c *client) attach(p *process, h pipeline.Hello, seen int64) bool {
	if p == nil || p.pausedUntil > c.now {
		return false
	}
	v := &visit{process: p, seen: seen}
	h.Timeout = pick(c.world, 500*time.Millisecond, time.Second, 2*time.Second, 10*time.Second)
	h.Listener = func(s backend.State, cause error) {
		c.tracef(p.node, "attachment %x is in state %d: %v", v.session.Token(), s, cause)
		if v.state, v.began = s, v.began || s.Live(); s == backend.Reconnected {
			c.reach(sessionResumed)
		}
	}
	var err error
	v.session, err = p.pipeline.Attach(h)
	must(err)
	c.visits = append(c.visits, v)
	c.after(0, p, func() {})
	return true
}

// move resumes the session elsewhere, and leaves the old node to find out.
func (c *client) move() bool {
	v := c.present()
	if v == nil || !v.began {
		return false
	}
	id, _ := v.session.Negotiated()
	return c.attach(pick(c.world, c.nodes...).process, pipeline.Hello{ID: id, Password: v.session.Password()}, v.seen)
}

func (c *client) act(v *visit) {
	if c.chance(0.005) {
		v.session.BeginClose()
		return
	}
	for range 1 + c.rand.IntN(pick(c.world, 2, 12, 24)) {
		if len(v.pending) < maxPending {
			v.submit(c.drawRequest())
		}
	}
}

func (w *world) drawRequest() backend.Request {
	set := tree.Op{Kind: tree.SetData, Path: "/", Version: tree.AnyVersion}
	create := func(path string, mode tree.Mode, ttl int64) tree.Op {
		return tree.Op{Kind: tree.Create, Path: path, ACL: acl.Open(), Mode: mode, TTL: ttl}
	}
	op := set
	switch w.rand.IntN(20) {
	case 0, 1:
		return backend.Request{Opcode: proto.OpGetData, Op: tree.Op{Path: "/"}}
	case 2, 3:
		return backend.Request{Opcode: proto.OpGetData, Op: tree.Op{Path: "/"}, Linearizable: true}
	case 4:
		op = create(pick(w, "/lock", "/box/lock"), pick(w, tree.Ephemeral, tree.Ephemeral, tree.EphemeralSequential), 0)
	case 5:
		op = pick(w, create("/box", tree.Container, 0), create("/brief", tree.TTL, 300))
	case 6:
		return backend.Request{Opcode: proto.OpMulti, Ops: []tree.Op{set, {Kind: tree.Delete, Path: pick(w, "/lock", "/box/lock"), Version: tree.AnyVersion}}}
	case 7:
		return backend.Request{Opcode: proto.OpSync, Op: tree.Op{Path: "/"}}
	}
	return backend.Request{Opcode: proto.OpcodeOf(&op), Op: op}
}

// An operation is one call, with what the checks need to know of it.
type operation struct {
	backend.Call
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

func (v *visit) submit(req backend.Request) {
	w := v.process.world
	op := &operation{previous: v.newest, floor: max(v.seen, v.synced)}
	op.Request = req
	switch {
	case req.Opcode.IsWrite():
		op.number, w.ledger.writes = len(w.ledger.writes), append(w.ledger.writes, op)
		data := make([]byte, 4+w.rand.IntN(w.plan.padding+1))
		for i := 0; i+4 <= len(data); i += 4 {
			binary.BigEndian.PutUint32(data[i:], uint32(op.number))
		}
		if op.Op.Data = data; req.Opcode == proto.OpMulti {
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
	case req.Opcode == proto.OpSync:
		v.synced = int64(w.truth.committed)
	}
	v.pending = append(v.pending, op)
	v.session.Submit(context.Background(), &op.Call)
}

// collect checks the calls that a process has completed.
func (c *client) collect(p *process) {
	for _, v := range c.visits {
		if v.process == p && v.expired {
			v.checkNotVouched()
		}
		for v.process == p && len(v.pending) > 0 && v.pending[0].Done() {
			if op := v.pending[0]; op.Opcode.IsWrite() {
				v.checkWrite(op)
			} else {
				v.checkRead(op)
			}
			v.pending = v.pending[1:]
		}
	}
	if n := len(c.visits); n > 1 && len(c.visits[0].pending) == 0 && c.visits[0].state.Final() {
		c.visits = slices.Delete(c.visits, 0, 1)
	}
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
	case op.Err == nil && op.Opcode != proto.OpMulti && op.Stat.Mzxid != op.zxid:
		w.failf(14, "write %d at %v returns the result of %v", op.number, zxid(op.zxid), zxid(op.Stat.Mzxid))
	default:
		v.seen = max(v.seen, op.zxid)
	}
}

func (v *visit) checkRead(op *operation) {
	w, got := v.process.world, op.Stat.Mzxid
	excused := op.Opcode != proto.OpSync && (errors.Is(op.Err, backend.ErrSuspended) || errors.Is(op.Err, backend.ErrConnectionLost))
	if op.Err != nil && !excused && !v.state.Final() {
		w.failf(14, "a read on node %d fails with %v while its session lives", v.process.id, op.Err)
	}
	if op.Err != nil || op.Opcode == proto.OpSync {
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

// checkNotVouched holds from the moment that the session's expiry commits.
func (v *visit) checkNotVouched() {
	p := v.process
	if p.ended || v.state.Final() {
		return
	}
	if v.session.Vouched() {
		p.failf(13, "attachment %x expires while node %d serves its reads", v.session.Token(), p.id)
	}
	if v.state.Live() && p.now > p.lateUntil {
		p.failf(13, "attachment %x expires before node %d has suspended it", v.session.Token(), p.id)
	}
}
