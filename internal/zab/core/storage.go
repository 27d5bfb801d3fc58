package core

import (
	"math"

	"github.com/zooid/zooid/txnlog"
)

const backlogParts = 4

// JobKind is a kind of [Job].
type JobKind uint8

// The kinds of job.
const (
	Append JobKind = iota
	Truncate
	SaveEpochs
	SaveIdentity
)

// A Job is a change to the log. Jobs run one at a time and in order, so a
// completion can only mean the job that is out.
type Job struct {
	Kind    JobKind
	Records []Record
	// Zxid is the commit point for an Append, and the last record that a
	// Truncate keeps.
	Zxid     Zxid
	Epochs   txnlog.Epochs
	Identity *Identity
}

type storage struct {
	queue     []Job // ahead of the records after history.queued
	busy      bool
	busySince uint64
	slow      bool // the last job took over a tick

	truncations int  // that are queued or in progress
	renaming    bool // a SaveIdentity is

	// In ticks: when the job last completed a sync, its slowest sync, and that of the job before.
	progressedAt, slowestSync, lastPace uint64
}

// drained reports whether memory and disk tell the same story, as they must
// before a node speaks of its history.
func (c *Core) drained() bool {
	return !c.storage.busy && !c.HasJob() && !c.incoming.busy && len(c.incoming.queue) == 0
}

func (c *Core) appendJob() Job {
	h := &c.history
	records, bytes := h.cached(h.queued, h.last, c.Limits.WindowBytes)
	// A long backlog goes in parts, so that the first is applied while the rest is written.
	// A slow disk has no syncs to spare for that.
	if part := max(backlogParts*c.Limits.BatchBytes, bytes/backlogParts); part < bytes && !c.storage.slow {
		records, _ = h.cached(h.queued, h.last, part)
	}
	h.queued = lastOf(records)
	return Job{Kind: Append, Records: records, Zxid: min(h.committed, h.queued)}
}

// saveEpochs queues the epochs behind every record received so far.
func (c *Core) saveEpochs(e txnlog.Epochs) {
	for c.history.queued < c.history.last {
		c.storage.queue = append(c.storage.queue, c.appendJob())
	}
	c.storage.queue = append(c.storage.queue, Job{Kind: SaveEpochs, Epochs: e})
}

func (c *Core) truncate(last Zxid) {
	c.history.truncate(last)
	c.endRepairRequest()
	c.storage.truncations++
	c.storage.queue = append(c.storage.queue, Job{Kind: Truncate, Zxid: last})
}

// HasJob reports whether NextJob has work.
func (c *Core) HasJob() bool {
	return !c.storage.busy && (len(c.storage.queue) > 0 || c.history.queued < c.history.last)
}

// NextJob hands out the next change to make durable.
func (c *Core) NextJob() Job {
	s := &c.storage
	s.busy = true
	s.busySince, s.progressedAt = c.ticks, c.ticks
	if len(s.queue) == 0 {
		return c.appendJob()
	}
	job := s.queue[0]
	s.queue[0] = Job{}
	s.queue = s.queue[1:]
	return job
}

// JobDone reports that the job from NextJob is durable.
func (c *Core) JobDone(job Job) {
	s := &c.storage
	c.DiskProgressed()
	s.lastPace = s.slowestSync
	s.slowestSync = 0
	s.slow = c.ticks > s.busySince+1
	s.busy = false
	switch job.Kind {
	case Append:
		c.history.durable = lastOf(job.Records)
	case SaveEpochs:
		c.epochs = job.Epochs
	case Truncate:
		s.truncations--
	case SaveIdentity:
		s.renaming = false
		c.identity = *job.Identity
		c.publish()
	}
	c.settle()
}

// NoPin is the pin when no learner is joining.
const NoPin = Zxid(math.MaxInt64)

// Pin returns the zxid after which a purge must keep the log, for the sake of
// learners that are joining. One that falls behind later gets a snapshot.
func (c *Core) Pin() Zxid {
	pin := NoPin
	for l := range c.learners {
		switch l.phase {
		case transferring:
			pin = min(pin, l.transfer.zxid)
		case syncing:
			pin = min(pin, l.sent)
		}
	}
	return pin
}

// Unpin makes the learners that are joining start again.
func (c *Core) Unpin() {
	for l := range c.learners {
		if l.phase == transferring || l.phase == syncing {
			c.dismiss(l)
		}
	}
	c.settle()
}

// Compacted reports a new local snapshot, and where the purged log now begins.
func (c *Core) Compacted(snapshot, base Zxid) {
	c.history.compact(snapshot, base)
	c.repair.badSnapshot = c.repair.badSnapshot && snapshot < c.history.snapshot
}

// MembershipAt returns the membership to store in a snapshot at z.
func (c *Core) MembershipAt(z Zxid) Membership { return c.history.membershipAt(z) }
