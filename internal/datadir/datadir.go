// Package datadir recognises, from file names alone, what kind of data a directory holds. The checks keep a
// node from starting with an empty tree next to real data, and keep a restore from overwriting data. The
// package writes nothing.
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

// UnfinishedName is the name of the marker file that a restore, rescue or import creates before it puts any
// data in a directory, and removes once all the data is durable.
const UnfinishedName = "restore.unfinished"

// zooKeeperSubdir is where ZooKeeper keeps its files, within dataDir and dataLogDir.
const zooKeeperSubdir = "version-2"

var (
	zooKeeperFile = regexp.MustCompile(`^(log|snapshot)\.[0-9a-f]+(\.gz|\.snappy)?$`)
	historyFile   = regexp.MustCompile(`^(log|snapshot)-[0-9a-f]{16}-\d+$`)
)

// List returns the names in dir. A missing directory is treated as empty.
func List(disk txnlog.FS, dir string) ([]string, error) {
	names, err := disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// IsHistory reports whether a file with this name is one of a node's log segments or snapshots.
func IsHistory(name string) bool { return historyFile.MatchString(name) }

// IsNodeData reports whether a file with this name holds a node's history or its promised epochs.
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
		return nil // the node has its own tree to serve, so ZooKeeper's files next to it do not matter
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
		return fmt.Errorf("%q holds an unfinished restore, rescue or import: "+
			"wait for it, or run it again if it was interrupted", dir)
	}
	return nil
}

// RefuseZooKeeperData returns an error if dir holds ZooKeeper's logs or snapshots, or cannot be read. A node
// started there would ignore those files and serve an empty tree.
func RefuseZooKeeperData(disk txnlog.FS, dir string) error {
	place, err := FindZooKeeperData(disk, dir)
	if err != nil || place == "" {
		return err
	}
	return fmt.Errorf("%q holds ZooKeeper's data, which zooid cannot serve. "+
		"Convert it into a new directory with `zooid import`. "+
		"To start with an empty tree, use another directory", place)
}

// FindZooKeeperData returns dir or its subdirectory version-2, whichever holds ZooKeeper's logs or
// snapshots. It returns "" if neither does.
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
