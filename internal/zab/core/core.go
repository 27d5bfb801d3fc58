// Package core is the ZAB protocol as one state machine with no goroutine,
// clock, disk or randomness.
//
// A driver tells the [Core] what happened (Tick, Receive, Propose, ...) and asks
// it for work (NextJob, NextFetch, NextChunk, NextDelivery, TakeMessages),
// reporting back when each piece is done. Work is pulled, so whatever has piled
// up while a worker was busy forms its next batch.
//
// Most rules are written as conditions on the present state and are checked
// again after every input, in settle. The phases have a file each: election,
// discovery, sync and broadcast.
package core

import (
	"math"
	"time"

	"github.com/zooid/zooid/txnlog"
)

// TickInterval is how often the driver calls [Core.Tick]. The core counts
// delivered ticks, so a node that wakes from a pause blames nobody.
const TickInterval = 50 * time.Millisecond

// MaxID is the highest id of a node.
const MaxID = 255

type (
	// Zxid is [txnlog.Zxid].
	Zxid = txnlog.Zxid
	// Record is [txnlog.Record].
	Record = txnlog.Record
)

// Config describes one node.
type Config struct {
	ID int
	// Members are the members of a new ensemble, by ascending id. Once a membership is
	// stored it decides every quorum, and these are what the node would have it be.
	Members []Member
	// Peers holds the addresses that the operator has listed. It is empty for a standalone node.
	Peers map[int]string
	// Dynamic means that the membership changes by request, and not to follow Seats.
	Dynamic bool
	// Cluster is the id that this node gives an ensemble that it founds.
	Cluster uint64
	// Run is a random number that tells this process from any other.
	Run uint64
	// StartedAt is the wall clock at the start, in milliseconds.
	StartedAt int64
	// MachineVersion is the highest version of its rules that the state machine supports.
	MachineVersion int
	Limits         Limits
}

// Limits bound what the core holds and hands out.
type Limits struct {
	Counter     uint32 // the last counter of an epoch
	BatchBytes  int    // one message or one delivery, give or take a record
	WindowBytes int    // sent to one learner and not acknowledged; the most in one disk write
	CacheBytes  int    // durable records kept in memory for those who lag
	PinBytes    int64  // of log kept on disk for learners that are joining, however small the state
	// ListenTicks is how long a lone voter listens for an ensemble before it founds one. It
	// outlasts a peer's dial that was under way, and the pause before its next.
	ListenTicks uint64
}

// DefaultLimits returns the limits of the product. Tests shrink them to reach
// rare paths.
func DefaultLimits() Limits {
	return Limits{
		Counter: math.MaxUint32 - 1, BatchBytes: 256 << 10, WindowBytes: 8 << 20, CacheBytes: 32 << 20, PinBytes: 128 << 20,
		ListenTicks: 60,
	}
}

// Core is one node's protocol state. It is not safe for concurrent use.
type Core struct {
	Config
	identity    Identity
	notes       notebook
	quarantined bool
	epochs      txnlog.Epochs // as on disk: changed only when a job completes
	history     history
	peers       []*peer // the linked ones, by ascending id
	ticks       uint64

	// At most one of lead and follow is set. With neither the node is looking.
	lead       *leadership
	follow     *following
	ballot     ballot
	joins      uint64
	succession succession
	rivalry    rivalry

	// confirmed means that this process has bound its own address, or has been dialled there.
	confirmed      bool
	listening      bool
	listeningSince uint64 // the tick
	bans           []ban
	published      published

	storage  storage
	incoming incomingSnapshot
	released []Reader // that the driver must close
	delivery delivery
	audit    audit
	repair   repair

	announced NodeState
	lastSync  SyncMode
	// joinFailure is why the last join failed, so that a loop of them is told once.
	joinFailure string
	err         error
}

// New returns the core of a node that has recovered its log. The driver has
// restored the newest snapshot, whose membership and digest are given.
func New(cfg Config, stored txnlog.Recovered, damage txnlog.Damage, members Membership, digest uint64) (*Core, error) {
	c := &Core{Config: cfg, quarantined: stored.Quarantined, epochs: stored.Epochs}
	if err := c.history.recover(stored, members); err != nil {
		return nil, err
	}
	if err := c.checkSupported(c.history.membership().InForce, "its directory"); err != nil {
		return nil, err
	}
	if err := c.identify(stored); err != nil {
		return nil, err
	}
	c.notes.Notes = ParseNotes(stored.Notes)
	c.rivalry.lastAtStart = c.history.last
	c.noteListings()
	c.audit.record(Checkpoint{stored.Snapshot, digest})
	c.SetDamage(damage)
	c.refresh()
	return c, nil
}

// Tick advances the core's clock and queues heartbeats. It returns the peers
// whose links the driver should close: they have long been silent, or another process
// has a better claim to their id.
func (c *Core) Tick() (dead []int) {
	c.ticks++
	for _, p := range c.peers {
		if p.tick(c.ticks) || p.displaced {
			dead = append(dead, p.id)
		}
	}
	if c.ticks%notesInterval == 0 {
		c.notes.flush()
	}
	c.forgetRival()
	if c.lead != nil {
		c.sampleCommits()
		c.recordAddrs()
	}
	c.settle()
	if c.basis() != c.published.basis {
		c.refresh()
	}
	c.sendStatus()
	return dead
}

// Receive handles a message from a linked peer. now is the wall clock in
// milliseconds. After an error the driver must close the link.
func (c *Core) Receive(from int, m Message, now int64) error {
	p := c.peer(from)
	if p == nil || c.err != nil {
		return nil
	}
	p.hear()
	defer c.settle()
	switch body := m.Body.(type) {
	case *Heartbeat:
		return c.onStatus(p, body)
	case *FollowerInfo:
		c.onFollowerInfo(p, m.SyncAttempt, body)
	case *RepairRequest:
		c.onRepairRequest(p, body)
	case *RepairReply:
		c.onRepairReply(p, body, m.Records)
	default:
		// Anything else belongs to one join, and is stale once that has ended.
		if f := c.follow; f != nil && f.leader == p && f.join == m.SyncAttempt && m.Body.Kind().fromLeader() {
			f.heardAt = c.ticks
			c.fromLeader(m)
		} else if l := p.learner; l != nil && l.join == m.SyncAttempt {
			c.fromLearner(l, m, now)
		}
	}
	return nil
}

func (c *Core) fromLeader(m Message) {
	switch body := m.Body.(type) {
	case *LeaderInfo:
		c.onLeaderInfo(body)
	case *Snap:
		c.onSnap(body)
	case *NewLeader:
		c.onNewLeader(body)
	case *Proposal:
		c.onProposal(body, m.Records)
	case *UpToDate:
		c.onUpToDate(body)
	case *Answer:
		c.delivery.addAnswer(*body)
	case *Dismiss:
		// Its heartbeat may be just behind, to say that it has stepped down.
		if c.delivery.link.ID != 0 {
			c.follow.leader.Role = Looking
		}
		c.stopFollowing("dismissed by the leader")
	}
}

func (c *Core) fromLearner(l *learner, m Message, now int64) {
	switch body := m.Body.(type) {
	case *AckEpoch:
		c.onAckEpoch(l, body)
	case *AckSnap:
		c.onAckSnap(l, body)
	case *Ack:
		c.onAck(l, body)
	case *Forward:
		for i := range m.Records {
			c.propose(m.Records[i].Data, now)
		}
	case *Question:
		c.enquire(l, *body)
	}
}

// settle applies every rule whose condition now holds.
func (c *Core) settle() {
	if c.err != nil {
		return
	}
	if c.lead != nil {
		c.steerLeadership()
	} else if c.follow != nil {
		c.steerFollowing()
	}
	if c.lead == nil && c.follow == nil {
		c.elect()
	}
	if c.repair.Cause != nil {
		c.steerRepair()
	}
	c.evict()
	if c.stance() != c.announced {
		c.sendStatus()
	}
}

// halt stops the core for good, after a fault that it must not paper over.
func (c *Core) halt(err error) {
	if c.err == nil {
		c.err = err
	}
	c.leave(err.Error())
}

// leave gives up whatever role the node has.
func (c *Core) leave(reason string) {
	if c.lead != nil {
		c.stopLeading(reason)
	} else if c.follow != nil {
		c.stopFollowing(reason)
	}
}

// Err returns the fault that halted the core, if any. The driver must then stop
// the node and keep its files.
func (c *Core) Err() error { return c.err }
