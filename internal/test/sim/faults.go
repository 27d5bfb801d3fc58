package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
)

type fault int

const (
	kill fault = iota
	powerCut
	powerCutInWrite
	blackout
	failedSync
	fullDisk
	diskStall
	bitFlip
	wipe
	isolation
	split
	oneWay
	partial
	brokenLink
	coup
	pause
	pauseInRenewal
	pauseInIsolation
	clockJump
	resignation
	reseat
	move
	pauseInAttachment
	silentClient
	lateRenewal
	forcedElection
	rollBack
	relocation
	clone
	cloneMost
	lostFounder
	outsider
	faultKinds
)

func (f fault) String() string {
	return [faultKinds]string{
		"kill", "power cut", "power cut amid a write", "blackout", "failed sync", "full disk", "disk stall", "bit flip", "wipe",
		"isolation", "split", "one-way cut", "partial partition", "broken link", "one leader after another cut off",
		"pause", "pause amid a renewal", "pause in isolation", "clock jump", "resignation", "change of voters", "session move",
		"pause amid an attachment", "silent client", "late answer to a renewal",
		"forced election result", "rollback", "move", "clone", "clones of most voters", "lost founder", "outsider",
	}[f]
}

func (w *world) injectFaults() {
	w.after(w.between(0, 2*w.plan.faultEvery), nil, func() {
		if w.calm {
			return
		}
		if w.chance(0.2) {
			pick(w, w.nodes...).disk.audit()
		}
		for _, n := range w.nodes {
			n.disk.noticeRepair()
			// A rollback needs an image that its disk has since left behind.
			if n.image == nil && n.process != nil && slices.Contains(w.plan.faults, rollBack) {
				n.takeImage()
			}
		}
		if f, n := pick(w, w.plan.faults...), w.victim(); n.process != nil && !w.truce() {
			w.tracef(n, "FAULT %v", f)
			if w.inject(f, n) {
				w.result.Faults++
			}
		}
		w.injectFaults()
	})
}

// victim is the leader half of the time.
func (w *world) victim() *node {
	for _, n := range w.nodes {
		if n.process != nil && n.process.seen.Leads != 0 && w.chance(0.4) {
			return n
		}
	}
	return pick(w, w.nodes...)
}

// inject reports whether the fault was possible.
func (w *world) inject(f fault, n *node) bool {
	p := n.process
	switch f {
	case kill:
		n.stop(pick(w, killed, killed, closed))
	case powerCut:
		n.stop(poweroff)
	case powerCutInWrite:
		n.disk.failSoon(errPowerCut)
	case blackout:
		for _, n := range w.nodes {
			n.stop(poweroff)
		}
	case failedSync:
		n.disk.failSoon(errSync)
	case fullDisk:
		n.disk.failSoon(errDiskFull)
	case diskStall:
		n.disk.stalledUntil = max(n.disk.stalledUntil, w.now+pick(w, 300*time.Millisecond, time.Second, 3*time.Second, 11*time.Second))
	case bitFlip:
		return w.rot(n)
	case wipe:
		return w.wipe(n)
	case forcedElection:
		w.forceElection(p)
	case isolation, split, oneWay, partial:
		return w.partition(f, n)
	case brokenLink:
		return pick(w, p.ends...).sever()
	case coup:
		w.coups = 1 + w.rand.IntN(3)
		return w.partition(isolation, n)
	case pause:
		p.pause()
	case pauseInRenewal:
		p.drowsy = true
	case pauseInIsolation:
		// A leader wakes with nothing to tell it that it has been replaced.
		p.pause()
		w.network.isolate(n)
		w.after(p.pausedUntil-w.now+w.between(0, time.Second), nil, w.network.heal)
	case clockJump:
		n.clockSkew = w.between(-time.Hour, time.Hour)
	case reseat:
		return w.operator.reseat()
	case pauseInAttachment:
		return pick(w, w.clients...).pauseInAttachment(p)
	case silentClient:
		return w.silenceClient()
	case lateRenewal:
		return w.delayNextRenewal()
	case resignation:
		w.after(0, p, p.resign)
	case move:
		return pick(w, w.clients...).move()
	default:
		return w.injectOperatorFault(f, n)
	}
	return true
}

func (w *world) injectOperatorFault(f fault, n *node) bool {
	switch f {
	case rollBack:
		return w.rollBack(n)
	case relocation:
		return w.relocate(n)
	case clone:
		return w.clone(n)
	case cloneMost:
		return w.cloneMost(n)
	case lostFounder:
		return w.loseFounder(n)
	default:
		return w.replaceByOutsider(n)
	}
}

func (p *process) resign() {
	link, _ := p.replica.Link()
	if link == nil || p.chance(0.5) {
		p.replica.Resign()
		return
	}
	// The leader refuses at first, until it has had a sign of life from the successor.
	successor := pick(p.world, p.nodes...).id
	for _, delay := range []time.Duration{0, 3 * core.TickInterval} {
		p.after(delay, p, func() { _ = link.HandOver(successor, func(core.Reply) {}) })
	}
}

// forceElection makes a node lead and some others follow it, whatever their histories.
func (w *world) forceElection(winner *process) {
	w.after(0, winner, func() { winner.replica.Force((*core.Core).ForceLeading) })
	for _, n := range w.nodes {
		if p := n.process; p != nil && p != winner && w.chance(0.7) {
			w.after(w.around(w.plan.latency), p, func() { p.replica.Force(func(c *core.Core) { c.ForceFollowing(winner.id) }) })
		}
	}
}

func (p *process) pause() {
	p.drowsy, p.pausedUntil = false, max(p.pausedUntil, p.now+p.between(0, 3*time.Second))
	p.lateUntil = p.pausedUntil + core.TickInterval
}

// continueCoup cuts a new leader off and lets the others back, which leaves epochs
// with no records, and records that only their leader has.
func (w *world) continueCoup(leader *node) {
	if w.coups == 0 {
		return
	}
	w.coups--
	w.after(w.between(0, 2*(w.plan.latency+w.plan.cpuTime)), nil, func() {
		if !w.truce() {
			w.tracef(leader, "FAULT as it takes over")
			w.network.heal()
			w.partition(isolation, leader)
		}
	})
}

func (e *end) sever() bool {
	if e != nil {
		e.cut()
		e.far.cut()
	}
	return e != nil
}

func (w *world) partition(f fault, center *node) bool {
	if len(w.nodes) == 1 {
		return false
	}
	side := []*node{center}
	for _, n := range w.machines {
		if f == split && w.chance(0.4) {
			side = append(side, n)
		}
	}
	deaf := w.chance(0.5)
	for _, a := range w.machines {
		for _, b := range w.machines {
			switch crosses := slices.Contains(side, a) != slices.Contains(side, b); {
			case f == partial:
				if a.slot < b.slot && w.chance(0.4) {
					w.network.block(a, b)
					w.network.block(b, a)
				}
			case crosses && (f != oneWay || (b == center) == deaf):
				w.network.block(a, b)
			}
		}
	}
	w.after(w.between(0, 3*time.Second), nil, w.network.heal)
	return true
}

func (w *world) ambushed() bool {
	strikes := !w.truce() && w.chance(w.plan.ambush)
	if strikes {
		w.result.Faults++
	}
	return strikes
}

// ambush may strike right after a message of discovery or synchronisation.
func (p *process) ambush(e *end) {
	if p.outsider || e.far.process.outsider || !p.ambushed() {
		return
	}
	p.tracef(p.node, "FAULT during recovery")
	switch far := e.far.process; p.rand.IntN(4) {
	case 0:
		e.sever()
	case 1:
		p.after(p.around(p.plan.diskTime), far, func() { far.stop(poweroff) })
	default:
		p.disk.failSoon(errPowerCut)
	}
}
