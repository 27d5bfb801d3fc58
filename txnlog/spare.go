package txnlog

import (
	"errors"
	"io/fs"
	"slices"
)

const (
	// The log keeps as many spares as it has segments, since it will fill that many before
	// the next purge, and at least leastSpares.
	leastSpares = 2
	prepareStep = 2 << 20
)

// space is the state of the files that wait to become segments. What a spare
// contains never matters, only that its blocks have been written.
type space struct {
	spares []string
	// filling is the spare that Prepare has begun, if filled is above zero.
	filling string
	filled  int64
	// ample says that the tail was a spare and is less than half full.
	ample bool
	// refused says that Prepare has failed since the tail was started.
	refused bool
}

func (s *space) short() bool { return s.filled > 0 || len(s.spares) == 0 && !s.ample }

// WantsPrepare reports whether [Log.Prepare] has work to do. After Prepare has
// failed it says no until the next segment is started.
func (l *Log) WantsPrepare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err == nil && (l.space.short() && !l.space.refused || l.hasIdleRetired())
}

// hasIdleRetired reports whether a file that a reader kept from being freed is idle now.
// The caller holds mu.
func (l *Log) hasIdleRetired() bool {
	return slices.ContainsFunc(l.retired, func(f *sharedFile) bool { return f.readers == 0 })
}

// Prepare writes a few MiB of a spare segment, if one is needed, and reports
// whether there is more to write. Appending to a prepared segment syncs about
// twice as fast, but the log works without, so an error there is not final.
// It first frees the files that were still being read at the last Purge.
func (l *Log) Prepare() (more bool, err error) {
	if l.failure() == nil {
		_ = l.fail(l.sweep(l.sync)) // it is returned below
	}
	l.mu.Lock()
	err, space := l.err, l.space
	l.mu.Unlock()
	if err != nil || !space.short() {
		return false, err
	}
	path, open := space.filling, l.fs.Open
	if space.filled == 0 {
		path, open = l.scratchPath(spareFile), l.fs.Create
	}
	size := min(space.filled+prepareStep, l.segmentSize)
	f, err := open(path)
	if err == nil {
		if err = f.Preallocate(size); err == nil {
			err = f.Sync()
		}
		err = closeAfter(f, err)
	}
	if err != nil {
		_ = l.fs.Remove(path) // or else the next Open does
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.space.filled, l.space.refused = 0, err != nil
	switch {
	case err != nil:
		return false, wrap(err)
	case size < l.segmentSize:
		l.space.filling, l.space.filled = path, size
		return true, nil
	}
	l.space.spares = append(l.space.spares, path)
	return false, nil
}

// takeSpare returns the path of a spare, or "".
func (l *Log) takeSpare() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.space.spares) == 0 {
		return ""
	}
	path := l.space.spares[0]
	l.space.spares, l.space.ample = l.space.spares[1:], true
	return path
}

// wantsAsSpare reports whether a file of this size is worth keeping.
func (l *Log) wantsAsSpare(size int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return size == l.segmentSize && len(l.space.spares) < max(leastSpares, len(l.segments))
}

func (l *Log) recycleOrRemove(f *sharedFile) error {
	if !l.wantsAsSpare(f.size) {
		if err := l.fs.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil // someone has cleared out an old snapshot by hand
	}
	path := l.scratchPath(spareFile)
	err := l.fs.Rename(f.path, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it was lost before anything needed it
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.space.spares = append(l.space.spares, path)
	return nil
}
