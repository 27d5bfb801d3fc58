package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// super is for the node's own reads.
var super = acl.Caller{{Scheme: acl.Super}}

// read fills in a call's response and sets its watch. It reports false, and does
// neither, if the node no longer vouches for the session. The caller holds
// Pipeline.mu, for writing if there is a watcher.
func (s *Session) read(c *backend.Call) bool {
	if c.Zxid = s.p.machine.Zxid; c.Err != nil || c.Opcode == zkops.OpSync {
		return true
	}
	if !s.vouched(s.p.cfg.Elapsed()) {
		return false
	}
	s.serve(c)
	return true
}

func setsWatch(c *backend.Call) bool {
	return c.Watcher != nil && c.Opcode != zkops.OpSetWatches && c.Opcode != zkops.OpCheckWatches && c.Opcode != zkops.OpRemoveWatches
}

func (s *Session) serve(c *backend.Call) {
	t, path := s.p.machine.Tree, c.Op.Path
	var mode watch.Mode // to set if the read succeeds
	if setsWatch(c) {
		if c.Err = s.roomForWatch(c.Watcher, path, false); c.Err != nil {
			return
		}
	}
	switch c.Opcode {
	case zkops.OpGetData:
		mode = watch.Data
		c.Data, c.Err = t.GetInto(s.caller, path, &c.Stat)
	case zkops.OpExists:
		mode = watch.Data
		if c.Stat, c.Err = t.Exists(s.caller, path); errors.Is(c.Err, tree.ErrNoNode) {
			s.watch(c.Watcher, path, watch.Exists)
		}
	case zkops.OpGetChildren, zkops.OpGetChildren2:
		mode = watch.Children
		c.Children, c.Stat, c.Err = t.Children(s.caller, path)
	case zkops.OpGetACL:
		c.ACL, c.Stat, c.Err = t.ACL(s.caller, path)
	case zkops.OpAddWatch:
		mode, c.Err = c.Mode, s.sendCurrent(c)
	default:
		s.serveWireOnly(c)
	}
	if c.Err == nil && mode != 0 {
		s.watch(c.Watcher, path, mode)
	}
}

// serveWireOnly has the reads that only ZooKeeper's clients make.
func (s *Session) serveWireOnly(c *backend.Call) {
	t, path := s.p.machine.Tree, c.Op.Path
	switch c.Opcode {
	case zkops.OpMultiRead:
		s.serveMultiRead(c)
	case zkops.OpGetAllChildrenNumber:
		var count int
		count, c.Err = t.CountDescendants(s.caller, path)
		c.Stat.NumChildren = int32(count)
	case zkops.OpGetEphemerals:
		c.Children = slices.DeleteFunc(t.Ephemerals(s.id), func(p string) bool { return !strings.HasPrefix(p, path) })
	case zkops.OpWhoAmI:
		for _, who := range s.caller {
			if who != aclSkipper {
				c.ACL = append(c.ACL, acl.Entry{Scheme: who.Scheme, ID: who.ID})
			}
		}
	case zkops.OpSASL, zkops.OpBackup: // steps that only need their turn
	case zkops.OpSetWatches:
		c.Err = s.restoreWatches(c)
	case zkops.OpCheckWatches, zkops.OpRemoveWatches:
		to := subscriber{s, c.Watcher}
		if s.p.watches.Modes(to, path)&c.Mode == 0 {
			c.Err = backend.ErrNoWatcher
		} else if c.Opcode == zkops.OpRemoveWatches {
			s.p.watches.Remove(to, path, c.Mode)
			s.p.recount(to)
		}
	case zkops.OpReconfig: // only its permission
		if list, _, _ := t.ACL(super, tree.ConfigPath); !list.Allows(s.caller, acl.Write) {
			c.Err = tree.ErrNoAuth
		}
	default:
		c.Err = fmt.Errorf("%w: opcode %d", errors.ErrUnsupported, c.Opcode)
	}
}

// maxMultiReadSize bounds the answer to a multiRead. A short request can name one large
// znode many times over, and the answer is encoded whole.
const maxMultiReadSize = 64 << 20

func (s *Session) serveMultiRead(c *backend.Call) {
	const nameOverhead = 16
	size := 0
	c.Answers = make([]backend.Response, 0, len(c.Reads))
	for _, read := range c.Reads {
		step := backend.Call{Request: backend.Request{Opcode: read.Opcode, Op: tree.Op{Path: read.Path}}}
		s.serve(&step)
		c.Answers = append(c.Answers, step.Response)
		size += step.Data.Len()
		for _, name := range step.Children {
			size += nameOverhead + len(name)
		}
		if size > maxMultiReadSize {
			c.Answers, c.Err = nil, fmt.Errorf("%w: the answer is over %d bytes", backend.ErrTooLarge, maxMultiReadSize)
			return
		}
	}
}

// sendCurrent gives a lasting watch the state that its events start from.
func (s *Session) sendCurrent(c *backend.Call) error {
	if c.Watcher == nil || !c.WantCurrent {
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
		count, _ := m.Tree.CountDescendants(s.caller, e.Path) // it has just been read
		e.Descendants = make([]tree.Node, 0, 1+count)
		for node := range m.Tree.Walk(s.caller, e.Path) {
			e.Descendants = append(e.Descendants, node)
		}
		e.Descendants = e.Descendants[1:]
	}
	c.Watcher.Notify(&e)
	return nil
}
