package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// maxPending keeps a client within the budgets, since nothing here may wait.
const maxPending = 40

// A client uses one session after another, and moves them between nodes.
type client struct {
	*world
	visits []*visit // the last is the present one; the others have calls out
	// remote means that it is a network client. dialling is set while its connect
	// request is on its way.
	remote, dialling bool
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

	watches
	connection *connection // nil in process
	// abandoned means that the client will not resume the session.
	abandoned bool
	// wentLive means that the listener has heard of a live state in this step.
	wentLive bool
}

func newClient(w *world) *client {
	c := &client{world: w, remote: w.chance(0.4)}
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
		case c.dialling:
		case v != nil && v.abandoned:
			c.attach(pick(c.world, c.nodes...).process, pipeline.Hello{}, 0)
		case v == nil || v.state.Final() || c.remote && v.connection.dropped:
			// A session whose node has gone is often resumed on another.
			if v == nil || v.state == backend.Expired || c.chance(0.3) || !c.move() {
				c.attach(pick(c.world, c.nodes...).process, pipeline.Hello{}, 0)
			}
		case v.state == backend.Suspended && c.chance(0.02):
			c.move()
		case v.began && c.remote:
			v.connection.send(func() { c.act(v) })
		case v.began:
			c.after(0, v.process, func() { c.act(v) })
		}
		c.thinkAndAct()
	})
}

func (c *client) attach(p *process, h pipeline.Hello, seen int64) bool {
	if !p.running() || c.dialling {
		return false
	}
	if c.remote {
		c.dial(p, h, seen)
		return true
	}
	h.Timeout = pick(c.world, 500*time.Millisecond, time.Second, 2*time.Second, 10*time.Second)
	c.beginVisit(p, h, seen)
	return true
}

func (c *client) beginVisit(p *process, h pipeline.Hello, seen int64) *visit {
	v := &visit{process: p, seen: seen}
	h.Listener = v.stateChanged
	var err error
	v.session, err = p.pipeline.Attach(h)
	must(err)
	c.visits = append(c.visits, v)
	c.after(0, p, func() {})
	return v
}

func (v *visit) stateChanged(s backend.State, cause error) {
	p := v.process
	p.tracef(p.node, "attachment %x is in state %d: %v", v.session.Token(), s, cause)
	v.state = s
	if s.Live() {
		v.began = true
		v.wentLive = true
	}
	if s == backend.Reconnected {
		p.reach(sessionResumed)
	}
	if v.connection != nil {
		v.connection.stateChanged(s, cause)
	}
}

// move resumes the session elsewhere, and leaves the old node to find out.
func (c *client) move() bool {
	v := c.present()
	if v == nil || !v.began || v.abandoned {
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
		switch {
		case len(v.pending) >= maxPending:
		case c.chance(0.08):
			v.addWatch()
		default:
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
		return backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: "/"}}
	case 2, 3:
		return backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: "/"}, Linearizable: true}
	case 4:
		op = create(pick(w, "/lock", "/box/lock"), pick(w, tree.Ephemeral, tree.Ephemeral, tree.EphemeralSequential), 0)
	case 5:
		op = pick(w, create("/box", tree.Container, 0), create("/brief", tree.TTL, 300))
	case 6:
		return backend.Request{Opcode: zkops.OpMulti, Ops: []tree.Op{set, {Kind: tree.Delete, Path: pick(w, "/lock", "/box/lock"), Version: tree.AnyVersion}}}
	case 7:
		return backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: "/"}}
	}
	return backend.Request{Opcode: zkops.OpcodeOf(&op), Op: op}
}

// collect checks the calls that a process has completed.
func (c *client) collect(p *process) {
	for _, v := range c.visits {
		if v.process == p {
			v.collect()
		}
	}
	if n := len(c.visits); n > 1 && c.visits[0].finished() {
		c.visits = slices.Delete(c.visits, 0, 1)
	}
}

// finished reports whether nothing is left to check.
func (v *visit) finished() bool {
	return v.state.Final() && len(v.pending) == 0 && len(v.watchers) == 0
}

func (v *visit) collect() {
	if v.wentLive {
		v.wentLive = false
		v.checkNotRevived()
	}
	if v.expired {
		v.checkNotVouched()
	}
	v.checkWatches()
	if v.connection != nil {
		v.connection.collect()
	}
	for len(v.pending) > 0 && v.pending[0].done {
		op := v.pending[0]
		v.pending = v.pending[1:]
		if op.Opcode.IsWrite() {
			v.checkWrite(op)
		} else {
			v.checkRead(op)
		}
		if v.connection != nil {
			v.session.Touch() // the client port takes a written reply for a sign of life
		}
	}
}
