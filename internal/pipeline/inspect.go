package pipeline

// These let the simulator check the pipeline from outside.

// Zxid returns that of the last record applied.
func (p *Pipeline) Zxid() int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.machine.Zxid
}

// Vouched reports whether the node would serve a read for the session now.
func (s *Session) Vouched() bool { return s.vouched(s.p.cfg.Elapsed()) }
