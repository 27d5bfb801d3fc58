package txnlog

import (
	"errors"
	"path/filepath"
	"slices"
)

// Quarantine moves the log in dir, damaged or not, into the subdirectory "quarantine", where it replaces any
// log that was moved there before. The next [Open] finds an empty log with a new disk id and no identity.
// Only the notes are kept. After a crash, the log is either untouched or entirely set aside. The log must
// not be open.
func Quarantine(dir string, o Options) error {
	o = o.withDefaults()
	d := directory{o.FS, dir}
	lock, err := d.createAndLock()
	if err != nil {
		return wrap(err)
	}
	err = d.beginQuarantine()
	if err == nil {
		err = d.finishQuarantine(o.Rand)
	}
	return wrap(errors.Join(err, lock.Close()))
}

// beginQuarantine removes the previously quarantined log, and creates the file meta.quarantine. Once that
// file is durable, the quarantine is committed: after a crash, Open finishes it.
func (d directory) beginQuarantine() error {
	names, err := d.fs.List(d.dir)
	if err != nil || slices.Contains(names, quarantineMetaName) {
		return err
	}
	// Keep the previously quarantined log if the current one has no history to replace it with.
	if hasHistory(names) && slices.Contains(names, quarantineDirName) {
		if err := (directory{d.fs, d.join(quarantineDirName)}).removeLog(); err != nil {
			return err
		}
	}
	f, err := d.fs.Create(d.join(quarantineMetaName))
	if err != nil {
		return err
	}
	return f.Close()
}

func hasHistory(names []string) bool { return slices.ContainsFunc(names, isHistory) }

func isHistory(name string) bool {
	n, ok := parseName(name)
	return ok && n.kind.holdsHistory()
}

// removeLog durably removes meta, the segments and the snapshots.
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

// finishQuarantine moves the files that have not been moved yet, and turns meta.quarantine into the meta of
// an empty log. It is safe to repeat after a crash.
func (d directory) finishQuarantine(rand func() uint64) error {
	aside := d.join(quarantineDirName)
	if err := d.sync(); err != nil { // meta.quarantine must be durable before any file moves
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
