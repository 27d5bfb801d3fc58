package embed

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/internal/datadir/newdir"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// DefaultEpochMargin is the least by which [Restore] and [Rescue] raise the epoch.
const DefaultEpochMargin = 1000

// This index is out of range, and does not compile, unless the two constants are equal.
var _ = [1]struct{}{}[DefaultEpochMargin-newdir.DefaultEpochMargin]

// ErrDamagedBackup is wrapped by the error for a backup that is cut short or corrupt.
var ErrDamagedBackup = errDamagedBackup

// errDamagedBackup keeps the name of an internal package out of the documentation of ErrDamagedBackup.
var errDamagedBackup = backup.ErrDamaged

// RestoreOptions adjust [Restore] and [Rescue]. The zero value of each is its default.
type RestoreOptions struct {
	// ID is the only id that may start on the directory. By default that is any for Restore,
	// and the survivor's own for Rescue.
	ID int
	// EpochMargin must exceed the number of elections that the old ensemble has held
	// since the backup, or without the survivor. Then zxids and fencing tokens go on
	// growing. The default and the least is [DefaultEpochMargin].
	EpochMargin uint32
	// Progress is told how many more bytes have been read.
	Progress func(bytes int)
}

// Restored describes the directory that [Restore] or [Rescue] has made.
type Restored struct {
	// ID is what Config.ID must be. If any id will do, it is 1.
	ID int
	// Last is the last record of the old ensemble that is included.
	Last txnlog.Zxid
	// Epoch is where the new ensemble's zxids begin. Its first leader goes on to an epoch that
	// comes from the clock, so that they grow even if one backup is restored twice.
	Epoch uint32
	// Znodes counts those that were kept.
	Znodes int
	// DroppedSessions and DroppedEphemerals count what was not.
	DroppedSessions, DroppedEphemerals int
}

// Restore fills dir from a stream of [Node.Backup]. A new ensemble starts from it, with the
// voters in its node's Peers, once a majority of those are empty or restored from the same
// backup with the same EpochMargin. So restore on one host or on all. The cluster id is new,
// so no old member can join with its old directory.
//
// The directory is created if it is missing. It may be a mount point, and may hold any
// files but a node's data and ZooKeeper's. When root restores, what is created belongs to
// the owner of the directory that it is in.
//
// Sessions and their ephemerals are dropped, since their clients may hold locks that the
// backup knows nothing of. After an error, dir is as it was. After a crash, [Start]
// refuses a half-made directory until Restore has run again.
func Restore(ctx context.Context, r io.Reader, dir string, o RestoreOptions) (Restored, error) {
	if err := o.check(dir); err != nil {
		return Restored{}, err
	}
	header, m, err := backup.Read(backup.Meter{In: r, Progress: o.meter(ctx)})
	if err != nil {
		return Restored{}, err
	}
	return o.found(dir, backup.History{State: m, Last: header.Zxid, Time: header.Time}, header.Epoch)
}

// Rescue goes on from one survivor after the quorum is lost for good. It makes newDir as
// [Restore] does, from everything in oldDir, whose node must be stopped. It never changes
// the files in oldDir, and newDir may be a subdirectory of it.
//
// Writes that had not reached the survivor are lost, and some that never returned may
// take effect. The rescued node does not serve while most of its Peers still have their old
// directories, or while the old ensemble is found to serve at its voters' addresses.
func Rescue(ctx context.Context, oldDir, newDir string, o RestoreOptions) (Restored, error) {
	if err := o.check(newDir); err != nil {
		return Restored{}, err
	}
	if err := datadir.RefuseUnfinished(txnlog.OS(), oldDir); err != nil {
		return Restored{}, err
	}
	log, err := txnlog.OpenReadOnly(oldDir)
	if err != nil {
		return Restored{}, err
	}
	defer log.Close()
	history, err := backup.Replay{Progress: o.meter(ctx)}.Run(log)
	if err != nil {
		return Restored{}, fmt.Errorf("replaying %q: %w", oldDir, err)
	}
	if history.Last == 0 {
		return Restored{}, fmt.Errorf("%q holds no history: its node never joined an ensemble, or has lost its data", oldDir)
	}
	stored := log.Recovered()
	identity, err := core.ReadIdentity(stored)
	if err != nil {
		return Restored{}, err
	}
	o.ID = cmp.Or(o.ID, identity.Node)
	for _, voter := range append(history.Membership.Voters, history.Membership.Outgoing...) {
		if identity.DescendsFrom(voter.Disk) {
			o.ID = cmp.Or(o.ID, voter.ID)
		}
	}
	return o.found(newDir, history, max(stored.Epochs.Accepted, history.Last.Epoch()))
}

func (o RestoreOptions) check(dir string) error {
	if err := newdir.CheckMargin(cmp.Or(o.EpochMargin, DefaultEpochMargin)); err != nil {
		return err
	}
	return newdir.Check(dir)
}

func (o RestoreOptions) meter(ctx context.Context) func(int) error {
	return func(bytes int) error {
		if o.Progress != nil {
			o.Progress(bytes)
		}
		return ctx.Err()
	}
}

func (o RestoreOptions) found(dir string, from backup.History, lastEpoch uint32) (r Restored, err error) {
	m := from.State
	r = Restored{ID: cmp.Or(o.ID, 1), Last: from.Last, DroppedSessions: m.Sessions.Len(), DroppedEphemerals: m.Tree.EphemeralCount()}
	options := newdir.Options{ID: o.ID, LastEpoch: lastEpoch, Margin: cmp.Or(o.EpochMargin, DefaultEpochMargin), TakenAt: from.Time}
	for _, seat := range from.Membership.Members {
		if !seat.Observer {
			options.FormerVoters = append(options.FormerVoters, core.Address{ID: seat.ID, Addr: seat.Addr})
		}
	}
	if r.Epoch, err = newdir.Make(dir, m, options); err != nil {
		return Restored{}, err
	}
	r.Znodes = m.Tree.Len()
	return r, nil
}
