package core

import (
	"fmt"
	"slices"
)

// Nodes of different ensembles refuse each other, with one exception. An ensemble that
// starts from a backup, or from copies of its own directories, takes a new cluster id and
// remembers the old one as its parent. Nodes that still have the parent's id may join it.

// Lineage says where an ensemble comes from.
type Lineage struct {
	// Parent is the cluster id of the history that the ensemble continues, or 0, and Fork
	// the last record of that history.
	Parent uint64
	Fork   Zxid
	// Born is the wall clock at the bootstrap, in milliseconds. It is 0 for an ensemble of the
	// first release. In a restored directory that has not been started, it is the backup's time.
	Born int64
	// Epoch is the ensemble's first.
	Epoch uint32
}

// Lacks reports whether z is later than the history that the ensemble continues, and yet
// was not issued by the ensemble itself.
func (l Lineage) Lacks(z Zxid) bool { return l.Parent != 0 && z > l.Fork && z.Epoch() < l.Epoch }

// cluster returns the id of the node's ensemble, or 0.
func (c *Core) cluster() uint64 {
	m := c.history.membership()
	// Damage may hide the record that began the ensemble.
	if c.repair.Cause != nil && c.notes.Cluster != 0 && c.notes.Cluster != m.Lineage.Parent && c.blockedByDamage() {
		return c.notes.Cluster
	}
	return m.Cluster
}

// clusterIsSettled reports whether the node knows that its ensemble's first record has committed.
func (c *Core) clusterIsSettled() bool {
	settled := c.history.settled()
	return settled.founded() && settled.Cluster == c.history.membership().Cluster
}

// relate decides what to make of a peer's cluster id. After an error the connection must end.
func (c *Core) relate(p *peer) error {
	ours, lineage := c.cluster(), &c.history.membership().Lineage
	p.unvouched = false
	switch {
	case ours == 0 || p.Cluster == 0 || p.Cluster == ours:
		return nil
	case p.Lineage.Parent == ours && c.delivery.link.ID == 0 && c.history.committed <= p.Lineage.Fork:
		p.unvouched = c.lead != nil || !c.mayJoinChild(&p.NodeState)
		return nil
	case lineage.Parent == p.Cluster && !p.Serving:
		p.unvouched = p.Role == Leading
		return nil
	case lineage.Parent != 0 && lineage.Parent == p.Lineage.Parent && (!p.BootstrapCommitted || !c.clusterIsSettled()):
		return nil // two attempts to start from one backup, of which only one can commit
	}
	p.unvouched = true
	return fmt.Errorf("node %d belongs to cluster %016x, and this node to cluster %016x: a node joins another ensemble only with an empty directory", p.id, p.Cluster, ours)
}

// mayJoinChild keeps copies from drawing an original into their ensemble by dialling it.
func (c *Core) mayJoinChild(child *NodeState) bool {
	tookPart := c.epochs.Current >= child.Lineage.Epoch
	return tookPart || c.history.membership().restored() ||
		slices.ContainsFunc(c.peers, func(p *peer) bool { return p.Cluster == child.Cluster && c.vouchesFor(p) })
}

// vouchesFor reports whether a peer has a voter's own disk, or runs at a trusted address.
func (c *Core) vouchesFor(p *peer) bool {
	return c.history.membership().counts(p.member()) || c.atTrustedAddr(p)
}

// noticeEnsemble keeps a node that has heard of an ensemble from ever starting another.
func (c *Core) noticeEnsemble(p *peer) {
	if !p.BootstrapCommitted && !p.Serving || c.listing() == "" {
		return
	}
	if c.history.last == 0 && c.notes.Cluster == 0 {
		note(&c.notes, &c.notes.Cluster, p.Cluster)
	}
	if p.Lineage.Parent != 0 {
		note(&c.notes, &c.notes.StartedBackup, p.Lineage.Parent)
	}
}
