// Package newdir makes the data directory of a new ensemble out of a state, whole or not
// at all. Restore, rescue and import all end here.
package newdir

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/zooid/zooid/internal/replica"
	"github.com/zooid/zooid/internal/state"
	"github.com/zooid/zooid/txnlog"
)

// DefaultEpochMargin is how many elections the old ensemble may have held that the state
// knows nothing of, with zxids and fencing tokens still growing.
const DefaultEpochMargin = 1000

// CheckMargin refuses an operator's margin that is below the default.
func CheckMargin(margin uint32) error {
	if margin < DefaultEpochMargin {
		return fmt.Errorf("the epoch margin is %d, and must be at least %d", margin, DefaultEpochMargin)
	}
	return nil
}

// Make writes m as the data of the only voter, whose id is given. Its epoch is margin
// above lastEpoch, the highest that the old ensemble is known to have used.
//
// The directory is created if it is missing. It may hold anything but a node's data and
// ZooKeeper's, and keeps those files, its owner and its mode. After an error it is as it
// was. After a crash it is whole, or no node starts on it until Make has run again.
//
// It first ends m's sessions. Their clients may have seen writes that m lacks, and would
// go on believing in locks that the new ensemble gives to others.
func Make(dir string, id int, m *state.Machine, lastEpoch, margin uint32) (epoch uint32, err error) {
	if margin == 0 {
		return 0, errors.New("the epoch margin must be at least 1")
	}
	epoch = uint32(min(uint64(lastEpoch)+uint64(margin), math.MaxUint32))
	m.Restart(int64(txnlog.NewZxid(epoch, 1)))
	err = fill(txnlog.OS(), filepath.Clean(dir), func(scratch string) error {
		return replica.Found(scratch, txnlog.Options{}, replica.Founding{ID: id, Epoch: epoch, State: m.Freeze(), Digest: m.Digest()})
	})
	if err != nil {
		return 0, err
	}
	return epoch, nil
}
