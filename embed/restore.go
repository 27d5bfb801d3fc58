package embed

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/zooid/zooid/internal/backup"
	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/internal/newdir"
	"github.com/zooid/zooid/internal/state"
	"github.com/zooid/zooid/txnlog"
)

// DefaultEpochMargin is the least by which [Restore] and [Rescue] raise the epoch.
const DefaultEpochMargin = newdir.DefaultEpochMargin

// ErrDamagedBackup is wrapped by the error for a backup that is cut short or corrupt.
var ErrDamagedBackup = backup.ErrDamaged

// RestoreOptions adjust [Restore] and [Rescue]. The zero value of each is its default.
type RestoreOptions struct {
	// ID is that of the new ensemble's only voter. The default is 1 for Restore, and the
	// survivor's own for Rescue.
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
	// ID is what Config.ID must be.
	ID int
	// Last is the last record of the old ensemble that is included.
	Last txnlog.Zxid
	// Epoch is where the new ensemble's zxids begin.
	Epoch uint32
	// Znodes counts those that were kept.
	Znodes int
	// DroppedSessions and DroppedEphemerals count what was not.
	DroppedSessions, DroppedEphemerals int
}

// Restore fills dir from a stream of [Node.Backup]. It then holds a new ensemble of one
// voter: start that, and grow it by Peers. Its cluster id is new, so no old member can
// join with its old directory.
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
	return o.found(dir, m, header.Zxid, header.Epoch)
}

// Rescue goes on from one survivor after the quorum is lost for good. It makes newDir as
// [Restore] does, from everything in oldDir, whose node must be stopped. It never changes
// the files in oldDir, and newDir may be a subdirectory of it.
//
// Writes that had not reached the survivor are lost, and some that never returned may
// take effect. Make sure first that the old members stay down: a majority of them would
// go on as a second ensemble.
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
	for _, voter := range append(history.Membership.Voters, history.Membership.Outgoing...) {
		if voter.Disk == stored.DiskID {
			o.ID = cmp.Or(o.ID, voter.ID)
		}
	}
	return o.found(newDir, history.State, history.Last, max(stored.Epochs.Accepted, history.Last.Epoch()))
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

func (o RestoreOptions) found(dir string, m *state.Machine, last txnlog.Zxid, lastEpoch uint32) (r Restored, err error) {
	r = Restored{ID: cmp.Or(o.ID, 1), Last: last, DroppedSessions: m.Sessions.Len(), DroppedEphemerals: m.Tree.EphemeralCount()}
	if r.Epoch, err = newdir.Make(dir, r.ID, m, lastEpoch, cmp.Or(o.EpochMargin, DefaultEpochMargin)); err != nil {
		return Restored{}, err
	}
	r.Znodes = m.Tree.Len()
	return r, nil
}
