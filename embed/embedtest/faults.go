package embedtest

import (
	"slices"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/txnlog"
)

type route struct{ from, to int }

// Isolate cuts the given nodes off from all the others, both ways and in silence.
// They still reach each other, and their clients still reach them.
func (c *Cluster) Isolate(ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		for _, other := range c.members {
			if !slices.Contains(ids, other.id) {
				c.Block(id, other.id)
				c.Block(other.id, id)
			}
		}
	}
}

// Block cuts the way from one node to another, and leaves the way back.
func (c *Cluster) Block(from, to int) {
	c.t.Helper()
	c.network.Block(host(c.member(from).id), host(c.member(to).id))
	c.blocked[route{from, to}] = true
}

// Heal undoes every Isolate, Block, IsolateClient and Disconnect. Use [Cluster.Settle]
// to wait for the nodes and their clients.
func (c *Cluster) Heal() {
	c.network.Heal()
	clear(c.blocked)
	for _, v := range c.visitors {
		v.isolated = false
		v.refused.Store(false)
	}
}

// Delay makes every message between nodes take d, or only those to or from the given
// ones. Zero undoes it.
func (c *Cluster) Delay(d time.Duration, ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		c.member(id)
	}
	for _, from := range c.members {
		for _, to := range c.members {
			if len(ids) == 0 || slices.Contains(ids, from.id) || slices.Contains(ids, to.id) {
				c.network.SetDelay(host(from.id), host(to.id), d)
			}
		}
	}
}

// Crash cuts a node's power. Its connections are reset, what it had not synced is
// lost, and the clients from Connect are closed, but their sessions are left to expire.
func (c *Cluster) Crash(id int) {
	c.t.Helper()
	m := c.running(id)
	c.kill(m)
	m.disk = m.disk.AfterCrash(nil)
}

func (c *Cluster) kill(m *member) {
	m.probe.Pause() // so that nothing comes between the next three
	c.network.Unplug(host(m.id))
	m.probe.Kill()
	m.probe.CutPower()
	<-m.node.Done()
	m.node = nil
}

// Stop closes a node cleanly, as [embed.Node.Close] does.
func (c *Cluster) Stop(id int) {
	c.t.Helper()
	m := c.running(id)
	c.Resume(id)
	if err := m.node.Close(); err != nil {
		c.t.Fatalf("embedtest: closing node %d: %v", id, err)
	}
	c.network.Unplug(host(id)) // as its process ends
	m.node = nil
}

// Wipe crashes a node, if it is running, and gives it an empty disk to restart on.
func (c *Cluster) Wipe(id int) {
	c.t.Helper()
	m := c.member(id)
	if m.node != nil {
		c.kill(m)
	}
	m.disk = txnlog.NewMemFS()
}

// Restart starts a node again on its disk, crashing it first if it is running. It
// does not wait for the node to be ready.
func (c *Cluster) Restart(id int) {
	c.t.Helper()
	m := c.member(id)
	if m.node != nil {
		c.Crash(id)
	}
	c.start(m)
}

// Pause freezes a node as SIGSTOP or a long collection would. It sends, hears and
// notices nothing, so its clients' contexts do not end. The test's own goroutines go
// on: that is how to play a holder that has lost its lock without knowing.
func (c *Cluster) Pause(id int) {
	c.t.Helper()
	m := c.running(id)
	m.probe.Pause()
	m.paused = true
}

// Resume undoes Pause, and gives the node one tick to notice how long it was away.
func (c *Cluster) Resume(id int) {
	c.t.Helper()
	m := c.running(id)
	if m.paused {
		m.probe.Resume()
		m.paused = false
		time.Sleep(pipeline.TickInterval)
	}
}

// Expire ends a client's session as its timeout would, without the wait: it is
// suspended first, and expired on return. It must be able to reach a leader.
func (c *Cluster) Expire(session *client.Client) {
	c.t.Helper()
	if v := c.visitor(session); v != nil && !session.State().Final() {
		c.expireVisitor(v)
		return
	}
	for _, m := range c.members {
		if m.node != nil && m.probe.Expire(session.SessionID()) {
			c.await("the session to expire", func() bool { return session.State().Final() })
			return
		}
	}
	c.t.Fatalf("embedtest: no running node has the session of this %v client", session.State())
}
