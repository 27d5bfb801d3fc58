package newdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/txnlog"
)

// Check returns an error if [Make] would refuse dir. Call it before any long work, in order to fail early.
func Check(dir string) error { return check(txnlog.OS(), filepath.Clean(dir)) }

func check(disk txnlog.FS, dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(dir); err == nil { // the link's volume may not be mounted yet
			return fmt.Errorf("%q is a link to %q, which does not exist", dir, target)
		}
		return nil
	}
	for _, name := range []string{lockName, datadir.UnfinishedName} {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err == nil && !info.Mode().IsRegular() { // writing through a symbolic link would change another file
			return inTheWay(path)
		}
	}
	if exists(filepath.Join(dir, lockName)) { // if the lock file were missing, locking would create it
		lock, err := lockDir(disk, dir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	return refuseData(disk, dir)
}

// refuseData returns an error if dir holds ZooKeeper's data or a node's data. Files left by an interrupted
// run of [Make] do not count as data.
func refuseData(disk txnlog.FS, dir string) error {
	place, err := datadir.FindZooKeeperData(disk, dir)
	if err != nil {
		return err
	}
	if place != "" {
		return fmt.Errorf("%q holds ZooKeeper's data, which is never written to: "+
			"choose another directory, such as a new one inside %q", place, dir)
	}
	_, others, err := partitionNames(disk, dir)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, datadir.IsNodeData); i >= 0 {
		return fmt.Errorf("%q is not empty: it holds a node's data, such as %q. "+
			"Move that data away, or choose another directory, which may be a new one inside this one", dir, others[i])
	}
	return nil
}

// partitionNames divides the names in dir into two groups. The first result holds the names that the marker file
// lists, which are the files that an unfinished run has moved into dir. The second result holds the rest.
func partitionNames(disk txnlog.FS, dir string) (moved, others []string, err error) {
	names, err := datadir.List(disk, dir)
	if err != nil {
		return nil, nil, err
	}
	marker, err := os.ReadFile(filepath.Join(dir, datadir.UnfinishedName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	listed := strings.Split(string(marker), "\n")
	listed = listed[:len(listed)-1] // a last line without a newline may be incomplete
	for _, name := range names {
		if slices.Contains(listed, name) {
			moved = append(moved, name)
		} else {
			others = append(others, name)
		}
	}
	return moved, others, nil
}

func inTheWay(path string) error {
	return fmt.Errorf("%q is in the way: move it, or choose another directory", path)
}

// exists returns false only if path is known not to exist. It does not follow a symbolic link.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Inside reports whether dir, which need not exist, is the same directory as the second argument or lies below it.
func Inside(dir, outer string) bool {
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for at, _ := filepath.Abs(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		at = resolveLinks(at)
		if info, err := os.Stat(at); err == nil && os.SameFile(info, outerInfo) {
			return true
		}
	}
	return false
}

// resolveLinks returns path with its symbolic links resolved, or unchanged if it does not exist.
func resolveLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
