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

// lockName is the file that a running node keeps locked.
const lockName = "lock"

// A dirLock is the lock on a directory. It remembers what was created in order to take the lock, so that
// [dirLock.abandon] can remove those files and directories again.
type dirLock struct {
	lock        io.Closer
	lockPath    string
	createdLock bool
	createdDirs []string // outermost first
}

// createAndLock creates dir if it is missing, and locks it. After an error it leaves nothing behind.
func createAndLock(disk txnlog.FS, dir string) (*dirLock, error) {
	c := &dirLock{lockPath: filepath.Join(dir, lockName), createdDirs: missingDirs(dir)}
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
		return nil, fmt.Errorf("%q is in use: stop the node or command that is using it, "+
			"or choose another directory: %w", dir, err)
	}
	return lock, err
}

// missingDirs returns the directories that must be created for dir to exist, outermost first.
func missingDirs(dir string) []string {
	var missing []string
	for ; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	slices.Reverse(missing)
	return missing
}

func (c *dirLock) release() {
	_ = c.lock.Close() // the lock file holds no data, so a failure loses nothing
}

// abandon releases the lock, and removes the lock file and the directories that createAndLock created. It
// ignores errors, because anything left behind is harmless.
func (c *dirLock) abandon() {
	// Remove the lock file while still holding the lock, because after the release a node could lock that
	// file. Windows refuses to remove an open file, so there the removal is retried after the release.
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

func (c *dirLock) removeDirs() {
	for _, dir := range slices.Backward(c.createdDirs) {
		_ = os.Remove(dir) // a directory that is not empty is kept
	}
}
