package newdir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/zooid/zooid/txnlog"
)

// lockName is the file that a running node holds.
const lockName = "lock"

// A claim is the lock on a directory, and a record of what was created to take it.
type claim struct {
	lock        io.Closer
	lockPath    string
	createdLock bool
	createdDirs []string // outermost first
}

// claimDir creates dir if it is missing, and locks it. After an error nothing is left.
func claimDir(disk txnlog.FS, dir string) (*claim, error) {
	c := &claim{lockPath: filepath.Join(dir, lockName), createdDirs: missingDirs(dir)}
	c.createdLock = !exists(c.lockPath)
	err := disk.MkdirAll(dir)
	if err == nil {
		c.lock, err = lockDir(disk, dir)
	}
	if err != nil {
		c.removeDirs()
		return nil, err
	}
	for _, path := range slices.Concat(c.createdDirs, []string{c.lockPath}) {
		if err := inheritOwner(path); err != nil {
			c.abandon()
			return nil, err
		}
	}
	return c, nil
}

func lockDir(disk txnlog.FS, dir string) (io.Closer, error) {
	lock, err := disk.Lock(filepath.Join(dir, lockName))
	if errors.Is(err, txnlog.ErrLocked) {
		return nil, fmt.Errorf("%q is in use: stop the node or command that has it, or name another directory: %w", dir, err)
	}
	return lock, err
}

// missingDirs returns those of dir and its parents that do not exist, outermost first.
func missingDirs(dir string) []string {
	var missing []string
	for ; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	slices.Reverse(missing)
	return missing
}

func (c *claim) release() {
	_ = c.lock.Close() // nothing was written through it
}

// abandon releases the lock and removes what was created. What it cannot remove is harmless.
func (c *claim) abandon() {
	// The lock file is removed while it is held, so that it cannot be a node's by then.
	// Windows allows that only after the release.
	var err error
	if c.createdLock {
		err = os.Remove(c.lockPath)
	}
	c.release()
	if err != nil {
		_ = os.Remove(c.lockPath)
	}
	c.removeDirs()
}

func (c *claim) removeDirs() {
	for _, dir := range slices.Backward(c.createdDirs) {
		_ = os.Remove(dir) // one that is not empty stays
	}
}
