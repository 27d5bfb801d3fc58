package pipeline

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// read fills in a call's response and sets its watch. It reports false, and does
// neither, if the node no longer vouches for the session. The caller holds
// Pipeline.mu, for writing if there is a watcher.
func (s *Session) read(c *backend.Call) bool {
	if c.Err != nil || c.Opcode == proto.OpSync {
		return true
	}
	if !s.vouched(s.p.cfg.Elapsed()) {
		return false
	}
	t, path := s.p.machine.Tree, c.Op.Path
	mode := watch.Data
	switch c.Opcode {
	case proto.OpGetData:
		c.Data, c.Stat, c.Err = t.Get(s.caller, path)
	case proto.OpExists:
		if c.Stat, c.Err = t.Exists(s.caller, path); errors.Is(c.Err, tree.ErrNoNode) {
			s.watch(c, watch.Exists)
		}
	case proto.OpGetChildren2:
		mode = watch.Children
		c.Children, c.Stat, c.Err = t.Children(s.caller, path)
	case proto.OpGetACL:
		c.ACL, c.Stat, c.Err = t.ACL(s.caller, path)
	case proto.OpAddWatch:
		mode, c.Err = c.Mode, s.sendCurrent(c)
	default:
		c.Err = fmt.Errorf("%w: opcode %d", errors.ErrUnsupported, c.Opcode)
	}
	if c.Err == nil {
		s.watch(c, mode)
	}
	return true
}

// sendCurrent gives a lasting watch the state that its events start from.
func (s *Session) sendCurrent(c *backend.Call) error {
	if c.Watcher == nil {
		return nil
	}
	m := s.p.machine
	e := backend.Event{Kind: backend.Current, Zxid: m.Zxid}
	var err error
	e.Path = c.Op.Path
	if e.Data, e.Stat, err = m.Tree.Get(s.caller, e.Path); err != nil && !errors.Is(err, tree.ErrNoNode) {
		return err
	}
	if e.Exists = err == nil; e.Exists && c.Mode == watch.Recursive {
		for node := range m.Tree.Walk(s.caller, e.Path) {
			e.Descendants = append(e.Descendants, node)
		}
		e.Descendants = e.Descendants[1:]
	}
	c.Watcher.Notify(&e)
	return nil
}
