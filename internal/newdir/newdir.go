// Package newdir makes the data directory of a new ensemble out of a state, whole or not
// at all. Restore, rescue and import all end here.
package newdir

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/zooid/zooid/internal/replica"
	"github.com/zooid/zooid/internal/state"
	"github.com/zooid/zooid/txnlog"
)

// DefaultEpochMargin is how many elections the old ensemble may have held that the state
// knows nothing of, with zxids and fencing tokens still growing.
const DefaultEpochMargin = 1000

// Check returns an error unless dir is missing or empty. Call it before any long work.
func Check(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(filepath.Clean(dir)); err == nil { // its volume may not be mounted
			return fmt.Errorf("%q is a link to %q, which does not exist", dir, target)
		}
		return nil
	}
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("%q is not empty: name a new directory", dir)
	}
	return err
}

// CheckMargin refuses an operator's margin that is below the default.
func CheckMargin(margin uint32) error {
	if margin < DefaultEpochMargin {
		return fmt.Errorf("the epoch margin is %d, and must be at least %d", margin, DefaultEpochMargin)
	}
	return nil
}

// Inside reports whether dir, which need not exist, is outer or is below it.
func Inside(dir, outer string) bool {
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for at, _ := filepath.Abs(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		at = followed(at)
		if info, err := os.Stat(at); err == nil && os.SameFile(info, outerInfo) {
			return true
		}
	}
	return false
}

// followed returns path without symbolic links, if it exists.
func followed(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Make writes m as the data of the only voter, whose id is given. Its epoch is margin
// above lastEpoch, the highest that the old ensemble is known to have used.
//
// It first ends m's sessions. Their clients may have seen writes that m lacks, and would
// go on believing in locks that the new ensemble gives to others.
func Make(dir string, id int, m *state.Machine, lastEpoch, margin uint32) (epoch uint32, err error) {
	if margin == 0 {
		return 0, errors.New("the epoch margin must be at least 1")
	}
	epoch = uint32(min(uint64(lastEpoch)+uint64(margin), math.MaxUint32))
	if dir, err = filepath.Abs(dir); err != nil {
		return 0, err
	}
	dir = followed(dir) // replacing a link would put the data on the wrong volume
	disk, parent := txnlog.OS(), filepath.Dir(dir)
	if err := errors.Join(Check(dir), disk.MkdirAll(parent)); err != nil {
		return 0, err
	}
	scratch, err := os.MkdirTemp(parent, "."+filepath.Base(dir)+".incomplete-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // it is gone after the rename
	m.Restart(int64(txnlog.NewZxid(epoch, 1)))
	if err := replica.Found(scratch, txnlog.Options{}, replica.Founding{ID: id, Epoch: epoch, State: m.Freeze(), Digest: m.Digest()}); err != nil {
		return 0, err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("%w: if it is a mount point, name a directory inside it", err)
	}
	if err := os.Rename(scratch, dir); err != nil {
		return 0, err
	}
	return epoch, disk.SyncDir(parent)
}
