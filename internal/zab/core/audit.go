package core

import "fmt"

// A Checkpoint is the digest of the state at one zxid.
type Checkpoint struct {
	Zxid   Zxid
	Digest uint64
}

// IsCheckpoint reports whether every replica takes a mark at z. Busy replicas
// are rarely at the same zxid, but often share their latest checkpoint.
func IsCheckpoint(z Zxid) bool { return z.Counter()%(1<<16) == 0 }

// audit finds a replica whose state has drifted from the others'.
type audit struct {
	marks [2]Checkpoint // the latest checkpoint and the present state
	// disputed is where a voter dissented, until a quorum agrees with this node
	// there or later. Meanwhile the node sends no snapshot.
	disputed Zxid
}

func (a *audit) record(m Checkpoint) {
	if IsCheckpoint(m.Zxid) {
		a.marks[0] = m
	}
	a.marks[1] = m
}

func (c *Core) compareDigests() {
	voters := c.history.membership()
	for _, own := range c.audit.marks {
		if own.Zxid == 0 || own.Zxid < c.audit.disputed {
			continue
		}
		backed := func(m Checkpoint) bool {
			return voters.quorum(func(v Voter) bool {
				p := c.peer(v.ID)
				return v == c.self() && m == own || p != nil && p.member() == v && (p.marks[0] == m || p.marks[1] == m)
			})
		}
		if backed(own) {
			c.audit.disputed = 0
			continue
		}
		for _, p := range c.peers {
			for _, theirs := range p.marks {
				if theirs.Zxid != own.Zxid || theirs == own || !voters.counts(p.member()) {
					continue
				}
				if backed(theirs) {
					c.halt(fmt.Errorf("the state has diverged: at %v its digest is %016x, and a quorum's is %016x",
						own.Zxid, own.Digest, theirs.Digest))
					return
				}
				if c.audit.disputed == 0 {
					c.audit.disputed = own.Zxid
					c.notify(DigestMismatch, p.id, own.Zxid.String())
				}
			}
		}
	}
}
