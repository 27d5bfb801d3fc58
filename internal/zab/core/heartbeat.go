package core

import "fmt"

// onStatus returns an error if the connection must end.
func (c *Core) onStatus(p *peer, s *Heartbeat) error {
	news := !p.spoken || s.Profile != nil || s.NodeState.Unconfirmed != p.Unconfirmed || s.NodeState.Rebootstrapping != p.Rebootstrapping || s.NodeState.Cluster != p.Cluster
	p.NodeState = s.NodeState
	p.marks = s.Checkpoints
	p.echo = s.Tick
	p.pace = s.SyncTicks
	p.promise = s.Promise
	if s.Profile != nil {
		p.profile = *s.Profile
	}
	if err := c.acceptPeer(p); err != nil {
		p.spoken = false
		return err
	}
	p.spoken = true
	p.distrusted = !c.checkProgress(p)
	if s.Echo != 0 && s.Echo <= c.ticks {
		p.echoed = s.Echo
		p.measure(c.ticks - s.Echo)
	}
	if p.learner != nil && (p.Role != Following || p.Vote != c.ID) {
		c.dismiss(p.learner)
	}
	c.noticeEnsemble(p)
	c.heedWarnings(p, s)
	c.compareDigests()
	if news {
		c.refresh()
	}
	return nil
}

func (c *Core) acceptPeer(p *peer) error {
	if err := c.relate(p); err != nil {
		c.noticeRival(p)
		return err
	}
	if err := c.checkPeerVersions(p); err != nil {
		return err
	}
	return c.checkNotBanned(p)
}

func (c *Core) heedWarnings(p *peer, s *Heartbeat) {
	if s.RolledBackDisk == c.identity.Disk {
		c.onDistrust(p)
	}
	if p.Rival != 0 && p.Cluster == c.cluster() && c.history.membership().counts(p.member()) {
		c.yield(p.Rival, fmt.Sprintf("is a rival that node %d has yielded to", p.id))
	}
}

func (c *Core) sendStatus() {
	c.announced = c.stance()
	for _, p := range c.peers {
		c.sendStatusTo(p)
	}
}

// sendStatusTo replaces a heartbeat that is still waiting to be sent.
func (c *Core) sendStatusTo(p *peer) {
	s := &Heartbeat{NodeState: c.announced, Checkpoints: c.audit.marks, Tick: c.ticks, Echo: p.echo, Promise: c.promise(), SyncTicks: c.pace()}
	if p.distrusted {
		s.RolledBackDisk = p.Disk
	}
	waiting, replace := p.newest().Body.(*Heartbeat)
	if p.toldProfile != c.published.profileVersion || replace && waiting.Profile != nil {
		s.Profile = new(c.published.profile)
		p.toldProfile = c.published.profileVersion
	}
	if replace {
		*waiting = *s
		return
	}
	p.send(0, s)
}
