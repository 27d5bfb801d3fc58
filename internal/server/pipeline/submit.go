package pipeline

import (
	"context"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// Submit implements [backend.Conn]. A call that has an error already is only answered
// in its turn.
func (s *Session) Submit(ctx context.Context, c *backend.Call) {
	if c.Opcode == zkops.OpPing {
		s.ping(c)
		return
	}
	if s.readOnly {
		s.submitReadOnly(c)
		return
	}
	if c.Err == nil && c.Opcode.IsWrite() {
		record, err := s.encode(&c.Request)
		if err == nil {
			s.submitWrite(ctx, c, record)
			return
		}
		// A refusal takes no number, and is answered in its turn like a read.
		c.Err = err
	}
	for {
		served, cost := s.readNow(c)
		if served || s.park(ctx, c, cost) {
			return
		}
		// The queue drained in between.
	}
}

func (s *Session) encode(req *backend.Request) (record []byte, err error) {
	if !s.remote {
		if err := req.CheckBytes(); err != nil {
			return nil, err
		}
	}
	if req.Opcode == zkops.OpAuth {
		return s.encodeAuth(req)
	}
	if err := req.CheckShape(s.Identities()); err != nil {
		return nil, err
	}
	return zkops.EncodeWrite(req.Opcode, s.token, s.p.cfg.EnforceQuotas, &req.Op, req.Ops), nil
}

func (s *Session) encodeAuth(req *backend.Request) ([]byte, error) {
	identities, err := s.identify(req)
	if err != nil {
		return nil, err
	}
	return (&zkops.Record{Opcode: zkops.OpAuth, Token: s.token, Identities: identities}).Encode(), nil
}

func (s *Session) submitWrite(ctx context.Context, c *backend.Call, record []byte) {
	e := entry{call: c, record: record}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.admit(ctx, &e, len(record)):
	case s.refusal != nil:
		s.release(&e)
		c.Fail(s.refusal)
	default:
		s.pushWrite(e)
	}
}

func (s *Session) pushWrite(e entry) {
	s.numbered++
	e.sequence = s.numbered
	s.queue.push(e)
	s.queued.Add(1)
	s.send(&e)
	s.proposeIfDue()
}

func (s *Session) setLink(link Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = link
	s.sendUnnumbered()
	s.sendAll()
}

// sendUnnumbered sends an attach again only when the first is known to be lost. A
// second copy that came after the session's end would bring its token back to life.
func (s *Session) sendUnnumbered() {
	switch link := s.link; {
	case link == nil:
	case s.expiry != nil:
		_ = link.Propose(s.expiry)
	case s.attach != nil && !s.attachSent:
		s.attachSent = true
		_ = link.Propose(s.attach)
	case s.attach != nil:
		_ = link.Flush(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.attachSent = false
			s.sendUnnumbered()
		})
	}
}

func needsBarrier(c *backend.Call) bool {
	return c.Err == nil && (c.Linearizable || c.Opcode == zkops.OpSync)
}

// readNow runs a read on the caller's goroutine, unless it has to wait. Then it returns
// what the read will cost.
func (s *Session) readNow(c *backend.Call) (served bool, cost int) {
	if c.Watcher != nil {
		s.p.mu.Lock()
		defer s.p.mu.Unlock()
	} else {
		s.p.mu.RLock()
		defer s.p.mu.RUnlock()
	}
	if needsBarrier(c) || s.queued.Load() > 0 {
		return false, len(c.Op.Path) + s.listingCost(c)
	}
	if !s.read(c) {
		s.mu.Lock()
		c.Err = s.whyNotVouched()
		s.mu.Unlock()
	}
	c.Complete()
	return true, 0
}

// park queues a read, unless it need not wait after all.
func (s *Session) park(ctx context.Context, c *backend.Call, cost int) bool {
	e, launch := entry{call: c}, false
	s.mu.Lock()
	defer func() {
		if s.mu.Unlock(); launch {
			s.p.launchBarrier()
		}
	}()
	if !s.admit(ctx, &e, cost) {
		return true
	}
	switch err := s.refusalOf(c); {
	case err != nil:
		s.release(&e)
		c.Fail(err)
		return true
	case needsBarrier(c):
		e.barrier, launch = s.p.requestBarrier(s)
	case s.queue.len() == 0:
		s.release(&e)
		return false
	}
	s.queue.push(e)
	s.queued.Add(1)
	s.parked.Add(1)
	return true
}

func (s *Session) whyNotVouched() error {
	if s.refusal != nil {
		return s.refusal
	}
	return backend.ErrSuspended
}

// pop completes the head of the queue, with err unless it has an error already.
func (s *Session) pop(err error) {
	c := s.shift()
	if c.Err == nil {
		c.Err = err
	}
	c.Complete()
}

// shift takes the head of the queue, for the caller to complete.
func (s *Session) shift() *backend.Call {
	e := s.queue.pop()
	s.queued.Add(-1)
	if e.record == nil {
		s.parked.Add(-1)
	}
	s.release(&e)
	s.proposeIfDue()
	return e.call
}

// runParked runs the reads at the head of the queue whose barriers have passed.
// With ahead it runs them all, because the write behind them is about to be
// applied: that was proposed after they arrived, so it is their barrier. The
// caller holds Pipeline.mu and s.mu.
func (s *Session) runParked(ahead bool) {
	for s.queue.len() > 0 {
		e := s.queue.head()
		if e.record != nil || !ahead && (!s.state.Live() || e.barrier > s.p.barriers.passed) {
			return
		}
		if s.read(e.call) {
			s.pop(nil)
		} else {
			s.pop(s.whyNotVouched())
		}
	}
}
