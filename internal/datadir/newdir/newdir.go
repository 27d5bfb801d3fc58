// Package newdir makes the data directory of a new ensemble out of a state, whole or not
// at all. Restore, rescue and import all end here.
package newdir

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

// DefaultEpochMargin is how many elections the old ensemble may have held that the state
// knows nothing of, with zxids and fencing tokens still growing.
const DefaultEpochMargin = core.EpochMargin

// CheckMargin refuses an operator's margin that is below the default.
func CheckMargin(margin uint32) error {
	if margin < DefaultEpochMargin {
		return fmt.Errorf("the epoch margin is %d, and must be at least %d", margin, DefaultEpochMargin)
	}
	return nil
}

// Options describe the new ensemble, and the old one that its state comes from.
type Options struct {
	// ID, if not zero, is the only id that may start on the directory.
	ID int
	// LastEpoch is the highest that the old ensemble is known to have used. The new one's
	// epochs are at least Margin above that.
	LastEpoch, Margin uint32
	// TakenAt is when the state was current, in milliseconds since 1970, or 0.
	TakenAt int64
	// FormerVoters are where the old ensemble may still serve. The node does not start while it does.
	FormerVoters []core.Address
}

// Make writes m as the state that a new ensemble starts from.
//
// The directory is created if it is missing. It may hold anything but a node's data and
// ZooKeeper's, and keeps those files, its owner and its mode. After an error it is as it
// was. After a crash it is whole, or no node starts on it until Make has run again.
//
// It first ends m's sessions. Their clients may have seen writes that m lacks, and would
// go on believing in locks that the new ensemble gives to others.
func Make(dir string, m *state.Machine, o Options) (epoch uint32, err error) {
	if o.Margin == 0 {
		return 0, errors.New("the epoch margin must be at least 1")
	}
	epoch = uint32(min(uint64(o.LastEpoch)+uint64(o.Margin), math.MaxUint32))
	m.Restart(int64(txnlog.NewZxid(epoch, 1)))
	err = fill(txnlog.OS(), filepath.Clean(dir), func(scratch string) error {
		return replica.Bootstrap(scratch, txnlog.Options{}, replica.BootstrapState{
			ID: o.ID, Epoch: epoch, State: m.Freeze(), Digest: m.Digest(), MachineVersion: m.Rules, TakenAt: o.TakenAt, FormerVoters: o.FormerVoters,
		})
	})
	if err != nil {
		return 0, err
	}
	return epoch, nil
}
