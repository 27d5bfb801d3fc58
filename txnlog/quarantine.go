package txnlog

import (
	"errors"
	"path/filepath"
	"slices"
)

// Quarantine moves the log in dir, damaged or not, into the subfolder
// "quarantine", in place of any that was moved there before. The next [Open]
// finds an empty log with a new disk id and no identity; only the notes stay.
// After a crash, the log is either untouched or wholly set aside. It must not be open.
func Quarantine(dir string, o Options) error {
	o = o.withDefaults()
	d := directory{o.FS, dir}
	lock, err := d.claim()
	if err != nil {
		return wrap(err)
	}
	if err = d.beginQuarantine(); err == nil {
		err = d.finishQuarantine(o.Rand)
	}
	return wrap(errors.Join(err, lock.Close()))
}

// beginQuarantine makes room, and leaves the mark that commits to the rest.
func (d directory) beginQuarantine() error {
	names, err := d.fs.List(d.dir)
	if err != nil || slices.Contains(names, quarantineMetaName) {
		return err
	}
	// A log without history is no reason to give up the last one that had some.
	if hasHistory(names) && slices.Contains(names, quarantineDirName) {
		if err := (directory{d.fs, d.join(quarantineDirName)}).removeLog(); err != nil {
			return err
		}
	}
	mark, err := d.fs.Create(d.join(quarantineMetaName))
	if err != nil {
		return err
	}
	return mark.Close()
}

func hasHistory(names []string) bool { return slices.ContainsFunc(names, isHistory) }

func isHistory(name string) bool {
	n, ok := parseName(name)
	return ok && n.kind.holdsHistory()
}

func (d directory) removeLog() error {
	names, err := d.fs.List(d.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == metaName || isHistory(name) {
			if err := d.fs.Remove(d.join(name)); err != nil {
				return err
			}
		}
	}
	return d.sync()
}

// finishQuarantine moves the files that are left, and turns the mark into the
// new meta. It can be repeated after a crash.
func (d directory) finishQuarantine(rand func() uint64) error {
	aside := d.join(quarantineDirName)
	if err := d.sync(); err != nil { // the mark, before anything moves
		return err
	}
	if err := d.fs.MkdirAll(aside); err != nil {
		return err
	}
	names, err := d.fs.List(d.dir)
	if err != nil {
		return err
	}
	moved, err := d.fs.List(aside)
	if err != nil {
		return err
	}
	for _, name := range names {
		if isHistory(name) || name == metaName && !slices.Contains(moved, metaName) {
			err = d.fs.Rename(d.join(name), filepath.Join(aside, name))
		} else if _, ours := parseName(name); ours {
			err = d.fs.Remove(d.join(name))
		}
		if err != nil {
			return err
		}
	}
	if err := d.fs.SyncDir(aside); err != nil {
		return err
	}
	if err := d.sync(); err != nil {
		return err
	}
	return d.createMeta(quarantineMetaName, emptyMeta(true, rand))
}
