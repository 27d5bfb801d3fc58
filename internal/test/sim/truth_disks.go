package sim

import (
	"errors"
	"io"
	"math"

	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

// These checks look at a disk as soon as it is wrong. The harm would come only after a rare
// sequence of further faults.

// inspect opens a copy of the disk's log, or returns nil if that is damaged. It draws nothing
// from the run's random numbers.
func (d *disk) inspect() *txnlog.Log {
	options := d.node.logOptions(d.mem.AfterCrash(nil))
	options.Rand = func() uint64 { return 1 }
	log, err := txnlog.Open(dataDir, options)
	if err != nil {
		return nil
	}
	return log
}

// copiedID returns the id in the disk's files if those have just been copied, or else 0.
func (d *disk) copiedID() uint64 {
	if !d.renewing || d.tainted {
		return 0
	}
	log := d.inspect()
	if log == nil || !log.Recovered().Copied {
		return 0
	}
	return log.Recovered().DiskID
}

// checkNotRolledBack comes before a disk takes records from a leader.
func (t *truth) checkNotRolledBack(d *disk) {
	if !d.rolledBack || !d.suspect || !t.operator.done() || len(t.strays()) > 0 {
		return
	}
	// Only the promises are compared, since the disk's count of starts has moved on.
	if t.allRemember(d.node, &image{disk: *d, starts: math.MaxUint64}) {
		t.failf(17, "node %d follows under its old disk id, which all other voters remember further along", d.node.id)
	}
}

// checkFirstHistory checks what an empty disk stores first. With only the history of a parent
// ensemble, its node would take itself for a member of that one.
func (t *truth) checkFirstHistory(d *disk, last zxid) {
	m := &t.membership
	// The leader that starts an ensemble has only the parent's history to give at first.
	fromLaterLeader := d.Accepted == t.committed.Epoch() && d.Accepted > m.Lineage.Epoch
	if fromLaterLeader && last <= m.Lineage.Fork {
		t.failf(16, "empty node %d stores the parent ensemble's history, up to %v", d.node.id, last)
	}
}

// checkSnapshot checks that a snapshot which was taken amid a change of the membership holds
// the one at its own zxid.
func (t *truth) checkSnapshot(d *disk, z zxid) {
	want := t.membershipAt(z).Zxid
	if d.tainted || d.failure != nil || t.membershipAt(d.last).Zxid == want {
		return
	}
	log := d.inspect()
	if log == nil || log.Recovered().Snapshot != z {
		return
	}
	file, err := log.OpenSnapshot(z)
	must(err)
	// The header comes before the state, which is of no interest here.
	errEnough := errors.New("the header has been read")
	stored, err := replica.ReadSnapshot(file, func(io.Reader) (uint64, error) { return 0, errEnough })
	must(file.Close())
	if !errors.Is(err, errEnough) || stored.Zxid != want {
		t.failf(9, "node %d's snapshot at %v has the membership of %v, and not that of %v", d.node.id, z, stored.Zxid, want)
	}
}
