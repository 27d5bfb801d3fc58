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

// Check returns an error if [Make] would refuse dir. Call it before any long work.
func Check(dir string) error { return check(txnlog.OS(), filepath.Clean(dir)) }

func check(disk txnlog.FS, dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(dir); err == nil { // its volume may not be mounted
			return fmt.Errorf("%q is a link to %q, which does not exist", dir, target)
		}
		return nil
	}
	for _, name := range []string{lockName, datadir.UnfinishedName} {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err == nil && !info.Mode().IsRegular() { // through a link, a file elsewhere would be written
			return inTheWay(path)
		}
	}
	if exists(filepath.Join(dir, lockName)) { // otherwise locking would create it
		lock, err := lockDir(disk, dir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	return refuseData(disk, dir)
}

// refuseData returns an error if dir holds ZooKeeper's data or a node's. What an
// interrupted run has left is neither.
func refuseData(disk txnlog.FS, dir string) error {
	place, err := datadir.FindZooKeeperData(disk, dir)
	if err != nil {
		return err
	}
	if place != "" {
		return fmt.Errorf("%q holds ZooKeeper's data, which is never written to: name another directory, such as a new one inside %q", place, dir)
	}
	_, others, err := sortNames(disk, dir)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, datadir.IsNodeData); i >= 0 {
		return fmt.Errorf("%q is not empty: it holds a node's data, such as %q. Move that away, or name another directory, which may be a new one inside it",
			dir, others[i])
	}
	return nil
}

// sortNames divides the names in dir into those that the marker lists, which an unfinished
// run has moved there, and all others.
func sortNames(disk txnlog.FS, dir string) (moved, others []string, err error) {
	names, err := datadir.List(disk, dir)
	if err != nil {
		return nil, nil, err
	}
	marker, err := os.ReadFile(filepath.Join(dir, datadir.UnfinishedName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	listed := strings.Split(string(marker), "\n")
	listed = listed[:len(listed)-1] // a name without its newline may be cut short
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
	return fmt.Errorf("%q is in the way: move it, or name another directory", path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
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
