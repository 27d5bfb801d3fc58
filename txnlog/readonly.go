package txnlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gofrs/flock"
)

var errReadOnly = errors.New("txnlog: log is open only for reading")

// readOnlyFS opens files read-only, so it needs no write permission and writes to its files fail.
type readOnlyFS struct{ osFS }

func (readOnlyFS) Open(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// Lock takes a shared lock, which excludes a writer but not other readers. It succeeds if the lock file is
// missing, because a writer would have created that file.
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

// OpenReadOnly recovers a directory of the real file system as [Open] would, but changes nothing in it. It
// fails with [ErrLocked] while the directory is open for writing. The result supports only the readers'
// methods (see [Log]), Verify and Close.
func OpenReadOnly(dir string) (*Log, error) {
	l := &Log{directory: directory{readOnlyFS{}, dir}, err: errReadOnly}
	var err error
	if l.lock, err = l.fs.Lock(l.join(lockName)); err != nil {
		return nil, wrap(err)
	}
	r := recovery{Log: l, readOnly: true}
	if err := r.run(r.listExistingFiles); err != nil {
		_ = l.release() // the recovery error is more useful
		return nil, wrap(err)
	}
	l.publishTail()
	return l, nil
}

// listExistingFiles is the read-only form of listFiles. It fails where listFiles would start an empty log.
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
	r.addFiles(names)
	return nil
}

// Verify reads the older snapshots and segments, which opening the log did not need. It returns the damage
// in them, together with [Recovered].BadSnapshots. No other call may be in progress.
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

// verifySegment returns the first damage in s that ends above the floor, the zxid up to which Purge has
// discarded records.
func (l *Log) verifySegment(s *segment) error {
	c := s.scan(nil)
	return l.withCursorFile(&c, func() error {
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
