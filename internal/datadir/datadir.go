// Package datadir tells from the names in a directory whose data it holds, so that no node
// starts an empty tree beside real data, and no restore overwrites any. It writes nothing.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/zooid/zooid/txnlog"
)

// UnfinishedName is the file that marks a directory from before a restore, rescue or import
// puts any data there until all of it is durable.
const UnfinishedName = "restore.unfinished"

// zooKeeperSubdir is where ZooKeeper keeps its files, within dataDir and dataLogDir.
const zooKeeperSubdir = "version-2"

var (
	zooKeeperFile = regexp.MustCompile(`^(log|snapshot)\.[0-9a-f]+(\.gz|\.snappy)?$`)
	historyFile   = regexp.MustCompile(`^(log|snapshot)-[0-9a-f]{16}-\d+$`)
)

// List returns the names in dir, and none if dir is missing.
func List(disk txnlog.FS, dir string) ([]string, error) {
	names, err := disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// IsHistory reports whether name is that of a node's log segment or snapshot.
func IsHistory(name string) bool { return historyFile.MatchString(name) }

// IsNodeData reports whether name is that of a file with a node's history or its promises.
func IsNodeData(name string) bool {
	return name == "meta" || name == "meta.quarantine" || IsHistory(name)
}

// CheckStart returns an error if a node must not start on dir.
func CheckStart(disk txnlog.FS, dir string) error {
	if err := RefuseUnfinished(disk, dir); err != nil {
		return err
	}
	names, err := List(disk, dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, IsHistory) {
		return nil // the node has a tree of its own to serve, whatever lies beside it
	}
	return RefuseZooKeeperData(disk, dir)
}

// RefuseUnfinished returns an error if a restore, rescue or import has begun to fill dir
// and has not finished.
func RefuseUnfinished(disk txnlog.FS, dir string) error {
	names, err := List(disk, dir)
	if err != nil {
		return err
	}
	if slices.Contains(names, UnfinishedName) {
		return fmt.Errorf("%q holds an unfinished restore, rescue or import: wait for it, or run it again if it was interrupted", dir)
	}
	return nil
}

// RefuseZooKeeperData returns an error unless dir is known to hold none of ZooKeeper's
// logs and snapshots. A node started beside them would serve another tree in their place.
func RefuseZooKeeperData(disk txnlog.FS, dir string) error {
	place, err := FindZooKeeperData(disk, dir)
	if err != nil || place == "" {
		return err
	}
	return fmt.Errorf("%q holds ZooKeeper's data, which zooid cannot serve. Convert it into a new directory with `zooid import`. "+
		"To start with an empty tree, use another directory", place)
}

// FindZooKeeperData returns dir or its subdirectory version-2, whichever holds logs or
// snapshots of ZooKeeper's, or "" if neither does.
func FindZooKeeperData(disk txnlog.FS, dir string) (string, error) {
	for _, place := range []string{dir, filepath.Join(dir, zooKeeperSubdir)} {
		names, err := List(disk, place)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(names, zooKeeperFile.MatchString) {
			return place, nil
		}
		if !slices.Contains(names, zooKeeperSubdir) {
			break
		}
	}
	return "", nil
}
