package newdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/txnlog"
)

// scratchName is the subdirectory of the target in which the files are first written.
const scratchName = "restore.tmp"

// A target is a directory that is being filled. It may be a mount point, or have a parent that is not
// writable, so it cannot be replaced by one atomic rename. Instead, these steps run under the same lock that
// a node takes:
//
//  1. Create the marker file. No node starts while it exists.
//  2. Write the data in a scratch directory inside the target.
//  3. Write the names of the data files to the marker.
//  4. Rename the files into the target. Copying them would change their inodes, and the node would then
//     treat the directory as a copy.
//  5. Remove the marker. This commits the result.
//
// Each step is durable before the next begins. After a crash, the marker therefore lists every file that may
// have been moved, and the next run removes exactly those files.
type target struct {
	disk txnlog.FS
	dir  string

	// wasUnfinished reports that an earlier run had left its marker. If this run fails too, the marker must
	// stay, or a node would start on the directory with an empty tree.
	wasUnfinished bool
	// files holds the names of the data files to list in the marker and move. It is empty until they are written.
	files []string
}

// fill calls the function write on an empty scratch directory, and then moves the files from there into dir: all
// of them or none.
func fill(disk txnlog.FS, dir string, write func(scratch string) error) error {
	if err := check(disk, dir); err != nil {
		return err
	}
	c, err := createAndLock(disk, dir)
	if err != nil {
		return err
	}
	if err := refuseData(disk, dir); err != nil { // a node may have run since the check
		c.abandon()
		return err
	}
	t := &target{disk: disk, dir: dir, wasUnfinished: exists(filepath.Join(dir, datadir.UnfinishedName))}
	if err := t.run(write); err != nil {
		err = errors.Join(err, t.undo())
		c.abandon()
		return err
	}
	c.release()
	return nil
}

func (t *target) join(name string) string { return filepath.Join(t.dir, name) }

func (t *target) run(write func(scratch string) error) error {
	scratch := t.join(scratchName)
	if !t.wasUnfinished && exists(scratch) {
		return inTheWay(scratch)
	}
	steps := []func() error{
		t.removeLeftovers,
		t.writeMarker,
		func() error { return t.disk.MkdirAll(scratch) },
		func() error { return inheritOwner(scratch) },
		func() error { return write(scratch) },
		t.prepareFiles,
		t.writeMarker,
		t.moveFiles,
		t.removeMarker,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// writeMarker durably creates the marker, with t.files in it.
func (t *target) writeMarker() error {
	var text strings.Builder
	for _, name := range t.files {
		text.WriteString(name + "\n")
	}
	path := t.join(datadir.UnfinishedName)
	marker, err := t.disk.Create(path)
	if err != nil {
		return err
	}
	_, err = marker.WriteAt([]byte(text.String()), 0)
	if err := errors.Join(err, inheritOwner(path), marker.Sync(), marker.Close()); err != nil {
		return err
	}
	return t.disk.SyncDir(t.dir)
}

func (t *target) removeMarker() error {
	if err := t.disk.Remove(t.join(datadir.UnfinishedName)); err != nil {
		return err
	}
	return t.disk.SyncDir(t.dir)
}

// prepareFiles lists the files of the scratch directory in t.files, and sets their owner (see [inheritOwner]).
func (t *target) prepareFiles() error {
	scratch := t.join(scratchName)
	names, err := t.disk.List(scratch)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == lockName })
	for _, name := range names {
		if exists(t.join(name)) {
			return inTheWay(t.join(name))
		}
	}
	t.files = names
	return filepath.WalkDir(scratch, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return inheritOwner(path)
	})
}

// moveFiles moves the segments and snapshots before the other files. That order protects against an older
// release, which ignores the marker: segments or snapshots without the file "meta" look like a damaged log, so it
// refuses to start.
func (t *target) moveFiles() error {
	for _, history := range []bool{true, false} {
		for _, name := range t.files {
			if datadir.IsHistory(name) != history {
				continue
			}
			if err := t.disk.Rename(filepath.Join(t.join(scratchName), name), t.join(name)); err != nil {
				return err
			}
		}
	}
	return t.removeScratch()
}

func (t *target) removeScratch() error {
	if err := os.RemoveAll(t.join(scratchName)); err != nil {
		return err
	}
	return t.disk.SyncDir(t.dir)
}

// removeLeftovers removes everything that an unfinished run has written, except its marker.
func (t *target) removeLeftovers() error {
	if !exists(t.join(datadir.UnfinishedName)) {
		return nil
	}
	moved, _, err := partitionNames(t.disk, t.dir)
	if err != nil {
		return err
	}
	for _, name := range moved {
		if err := os.RemoveAll(t.join(name)); err != nil {
			return err
		}
	}
	return t.removeScratch()
}

// undo rolls back a run that has failed. If the rollback fails too, the marker stays.
func (t *target) undo() error {
	if !exists(t.join(datadir.UnfinishedName)) {
		if len(t.files) == 0 {
			return nil // the run had not begun
		}
		// The marker was removed, but the sync after that failed. Restore it before removing any file.
		if err := t.writeMarker(); err != nil {
			return err
		}
	}
	if err := t.removeLeftovers(); err != nil || t.wasUnfinished {
		return err
	}
	return t.removeMarker()
}
