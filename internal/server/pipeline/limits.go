package pipeline

import (
	"fmt"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// The defaults of [Limits].
const (
	defaultMaxSessions       = 500_000
	defaultMaxWatches        = 8_000_000
	defaultMaxSessionWatches = 2_000_000
)

// Limits are those of embed.Config, which documents them. Zero is the default.
type Limits struct{ Sessions, Watches, SessionWatches int }

func atLimit(what string, limit int, setting string) error {
	return fmt.Errorf("%w: %s is at its limit of %d (%s)", tree.ErrQuotaExceeded, what, limit, setting)
}

// roomForSession counts the sessions that this node is opening, but not those of other
// nodes, which may take the ensemble that far past the limit.
func (p *Pipeline) roomForSession() error {
	if limit := p.cfg.Limits.Sessions; p.machine.Sessions.Len()+p.opening >= limit {
		return atLimit("the number of sessions", limit, "MaxSessions, zooid.maxSessions")
	}
	return nil
}

// roomForWatch does not refuse a path that w watches already. A full node still gives each
// session a small share, and takes watches that are being restored up to twice its limit:
// their client could do nothing but connect again.
func (s *Session) roomForWatch(w backend.Watcher, path string, restored bool) error {
	const shares = 100_000
	limits, weight := &s.p.cfg.Limits, s.p.watches.Weight()
	if restored {
		weight /= 2
	}
	sessionFull := s.watchWeight >= limits.SessionWatches
	nodeFull := weight >= limits.Watches && s.watchWeight >= limits.Watches/shares
	switch {
	case !sessionFull && !nodeFull:
		return backend.CheckPath(path)
	case s.p.watches.Modes(subscriber{s, w}, path) != 0:
		return nil
	case sessionFull:
		return atLimit("the number of the session's watches", limits.SessionWatches, "MaxSessionWatches, zooid.maxSessionWatches")
	default:
		return atLimit("the number of the node's watches", limits.Watches, "MaxWatches, zooid.maxWatches")
	}
}

// Identities returns those that the session has proved, applied yet or not.
func (s *Session) Identities() acl.Caller { return *s.proved.Load() }

// identify returns the identities that an OpAuth adds. The log gets them, and never the
// credential.
func (s *Session) identify(req *backend.Request) (identities []acl.Identity, err error) {
	if req.Extras != nil {
		identities = req.Identities
	} else if identities, err = acl.Authenticate(req.Op.Path, req.Op.Data, s.p.cfg.SuperDigest); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	proved := s.Identities().With(identities...)
	if err := backend.CheckCaller(proved); err != nil {
		return nil, err
	}
	s.proved.Store(&proved)
	return identities, nil
}

// ListingCost returns about how many bytes a read would list if it ran now.
func (s *Session) ListingCost(c *backend.Call) int {
	s.p.mu.RLock()
	defer s.p.mu.RUnlock()
	return s.listingCost(c)
}

// listingCost is what a parked read is charged. The applier runs those, so a short request
// must not buy an unbounded part of its time. The caller holds Pipeline.mu.
func (s *Session) listingCost(c *backend.Call) (cost int) {
	// A walk may be long by its turn, and its short answer would not stop the next.
	const perName, leastWalk = 16, sessionBudget / 64
	t := s.p.machine.Tree
	children := func(path string) int {
		stat, _ := t.Exists(super, path)
		return perName * int(stat.NumChildren)
	}
	switch c.Opcode {
	case zkops.OpGetChildren, zkops.OpGetChildren2:
		return children(c.Op.Path)
	case zkops.OpGetAllChildrenNumber, zkops.OpGetEphemerals:
		return max(perName*t.Len(), leastWalk)
	case zkops.OpAddWatch:
		if c.WantCurrent && c.Mode == watch.Recursive {
			return perName * t.Len()
		}
	case zkops.OpSetWatches:
		return perName * len(c.Watches)
	case zkops.OpMultiRead:
		for _, read := range c.Reads {
			if cost += callOverhead; read.Opcode == zkops.OpGetChildren {
				cost += children(read.Path)
			}
		}
	}
	return cost
}
