package txnlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

var errReadOnly = errors.New("txnlog: log is open only for reading")

// readOnlyFS needs no permission to write, and its files refuse it.
type readOnlyFS struct{ osFS }

func (readOnlyFS) Open(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// Lock keeps out a writer, but no other reader. A writer would have made the file.
func (readOnlyFS) Lock(path string) (io.Closer, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryRLock()
	switch {
	case locked, errors.Is(err, fs.ErrNotExist):
		return lock, nil
	case err == nil:
		err = &fs.PathError{Op: "lock", Path: path, Err: ErrLocked}
	}
	return nil, err
}

// OpenReadOnly finds what [Open] would in a directory of the real file system, and
// changes nothing there. It fails with [ErrLocked] while Open has the directory. Only
// the readers' methods, Verify and Close work on the result.
func OpenReadOnly(dir string) (*Log, error) {
	l := &Log{directory: directory{readOnlyFS{}, dir}, err: errReadOnly}
	var err error
	if l.lock, err = l.fs.Lock(l.join(lockName)); err != nil {
		return nil, wrap(err)
	}
	r := recovery{Log: l, readOnly: true}
	if err := r.run(r.listExistingFiles); err != nil {
		_ = l.release() // err says more
		return nil, wrap(err)
	}
	l.publishTail()
	return l, nil
}

func (r *recovery) listExistingFiles() error {
	names, err := r.fs.List(r.dir)
	switch {
	case err != nil:
		return err
	case slices.Contains(names, quarantineMetaName):
		return fmt.Errorf("%q was being set aside as damaged", r.dir)
	case !slices.Contains(names, metaName) && !hasHistory(names):
		return fmt.Errorf("%q is not a data directory: it has no file %q", r.dir, metaName)
	}
	r.noteFiles(names)
	return nil
}

// Verify reads the older snapshots and segments, which opening the log had no need
// of, and returns their damage and that of [Recovered].BadSnapshots. No other lane may
// be running.
func (l *Log) Verify() error {
	var all []error
	for _, damage := range l.recovered.BadSnapshots {
		all = append(all, damage)
	}
	for _, s := range l.snapshots {
		if s.health != good {
			all = append(all, l.verify(s))
		}
	}
	for _, s := range l.segments {
		if s.After >= l.base {
			break
		}
		all = append(all, l.verifySegment(s))
	}
	return errors.Join(all...)
}

// verifySegment returns the first damage in s that Purge has not given up.
func (l *Log) verifySegment(s *segment) error {
	c := s.scan(nil)
	return l.withFile(&c, func() error {
		for c.after < s.Last {
			_, lost, err := c.advance()
			if err != nil {
				return err
			}
			if lost != nil && lost.Upto > l.floor {
				return lost.cause
			}
		}
		return nil
	})
}

// lone returns a log that holds nothing, for reading one file by itself.
func lone(path string, kind fileKind) (*Log, fileName, error) {
	name, ok := parseName(filepath.Base(path))
	if !ok || name.kind != kind {
		return nil, name, fmt.Errorf("txnlog: %q must have its original name, %s-ZXID-N, which is part of its checks", path, kind)
	}
	return &Log{directory: directory{readOnlyFS{}, filepath.Dir(path)}}, name, nil
}

// OpenSnapshotFile opens one snapshot of the real file system, and takes no lock.
func OpenSnapshotFile(path string) (*SnapshotReader, Zxid, error) {
	l, name, err := lone(path, snapshotFile)
	if err != nil {
		return nil, 0, err
	}
	r, err := l.readSnapshot(&snapshot{sharedFile: sharedFile{path: path, readers: 1}, zxid: name.zxid})
	return r, name.zxid, wrap(err)
}

// ReadSegmentFile calls visit with each batch of one segment of the real file system,
// and takes no lock. The records are valid until visit returns.
//
// Only the directory knows where a segment ends. So this shows records that have been
// truncated, reports an unfinished write as damage, and misses the loss of whole
// batches at the end.
func ReadSegmentFile(path string, visit func([]Record) error) error {
	l, name, err := lone(path, segmentFile)
	if err != nil {
		return err
	}
	return l.with(path, func(f File) error {
		s, err := readLoneSegment(f, path, name)
		if err != nil {
			return err
		}
		c := s.scan(f)
		for {
			records, err := c.next()
			if asDamage(err) != nil {
				_, vouched, searchErr := c.findVoucher(s.size)
				if searchErr != nil || !vouched && !c.torn() {
					return searchErr
				}
			}
			if err != nil {
				return err
			}
			if err := visit(records); err != nil {
				return err
			}
		}
	})
}
