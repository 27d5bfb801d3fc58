// Package pipeline serves the sessions that are attached to one node.
//
// It numbers their writes and sends them to the leader until they are applied,
// runs their reads in order, fires their watches and renews them. On the leader
// it also expires sessions and reaps containers and TTL nodes. It starts no
// goroutine and reads no clock but those it is given, so the simulator runs it
// unchanged.
//
// Locks are taken in the order Pipeline.mu, roster.mu, Session.mu, and then
// barriers.mu or pings.mu.
// Nobody waits while holding one.
package pipeline

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/watch"
)

// Link is the part of zab.Link that the pipeline uses. Its methods fail only
// when the link has ended, and the next link makes up for that.
type Link interface {
	Leading() bool
	Propose(data []byte) error
	ProposeAll(records [][]byte) error
	Barrier(done func()) error
	Flush(done func()) error
	Ask(question []byte, done func(answer []byte)) error
}

// Config describes one node's pipeline.
type Config struct {
	Server   uint8
	Timeouts session.Limits
	Limits   Limits
	// SuperDigest is the digest identity that passes every ACL.
	SuperDigest string
	// SkipACL and EnforceQuotas hold for the sessions that are attached here.
	SkipACL, EnforceQuotas bool

	// Elapsed reads a monotonic clock, and Now the wall clock in milliseconds.
	Elapsed func() time.Duration
	Now     func() int64
	// Random fills a slice with unpredictable bytes.
	Random func([]byte)
}

// A Pipeline is a zab.StateMachine with the sessions in front of it.
type Pipeline struct {
	cfg    Config
	budget *semaphore.Weighted

	// mu makes a read and its watch atomic with apply. Events and replies are
	// handed over before it is released.
	mu          sync.RWMutex
	machine     *state.Machine
	watches     watch.Registry[subscriber]
	attached    map[uint64]*Session // by token
	opening     int                 // how many of them would be new sessions, and are not in the state
	duties      *duties             // nil unless leading
	description string              // what this node puts in /zookeeper/config when it leads
	stopped     error
	// unlinkedAt is when the last link ended, while there is none.
	unlinkedAt time.Duration
	linked     bool

	// The scratch space of apply.
	records   [applyGroup]zkops.Record
	outcome   state.Outcome
	finished  finished
	event     backend.Event
	triggered []subscriber

	roster   roster
	barriers barriers
	pings    pings
}

// New returns the pipeline of an empty state.
func New(cfg Config) *Pipeline {
	cfg.Limits = Limits{
		Sessions:       cmp.Or(cfg.Limits.Sessions, defaultMaxSessions),
		Watches:        cmp.Or(cfg.Limits.Watches, defaultMaxWatches),
		SessionWatches: cmp.Or(cfg.Limits.SessionWatches, defaultMaxSessionWatches),
	}
	p := &Pipeline{cfg: cfg, budget: semaphore.NewWeighted(nodeBudget), attached: map[uint64]*Session{}, unlinkedAt: cfg.Elapsed()}
	p.setMachine(state.New())
	return p
}

func (p *Pipeline) setMachine(m *state.Machine) { p.machine, m.Spill = m, p.fire }

// SetLink tells the pipeline of a new link to a leader, or with nil of its end.
func (p *Pipeline) SetLink(link Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.linked, p.unlinkedAt = link != nil, p.cfg.Elapsed()
	p.endWhere(func(s *Session) bool { return s.readOnly && link != nil })
	p.setDuties(link)
	sessions := p.roster.setLink(link)
	p.pings.setLink(link)
	p.renew(link, slices.DeleteFunc(slices.Clone(sessions), (*Session).unheard), nil)
	for _, s := range sessions {
		s.setLink(link)
	}
	p.setBarrierLink(link)
}

// Stop ends every session without a word to the ensemble, and refuses new ones.
func (p *Pipeline) Stop(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuseSessions(cause)
	for _, s := range p.roster.all() {
		s.end(closedWith(cause))
	}
}

// Drain refuses new sessions, and returns those of in-process clients.
func (p *Pipeline) Drain(cause error) []*Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuseSessions(cause)
	return slices.DeleteFunc(p.roster.all(), func(s *Session) bool { return s.remote })
}

func (p *Pipeline) refuseSessions(cause error) {
	if p.stopped == nil {
		p.stopped = cause
	}
}

// Counts are the sizes of what a node holds.
type Counts struct{ Znodes, Sessions, Watches int }

// Counts returns the present sizes.
func (p *Pipeline) Counts() Counts {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return Counts{p.machine.Tree.Len(), p.machine.Sessions.Len(), p.watches.Len()}
}
