package txnlog

import (
	"errors"
	"io/fs"
	"slices"
)

const (
	// The log keeps freed segments as spares, up to as many as it has segments, because it will fill about that many
	// before the next Purge. A log with fewer segments may still keep minSpares.
	minSpares = 2
	// prepareStep is how many bytes one call of Prepare writes.
	prepareStep = 2 << 20
)

// spareState tracks the spares: preallocated files that are waiting to become segments. The content of a
// spare is irrelevant. What matters is that its blocks have been written once, which makes syncs faster.
type spareState struct {
	ready []string // the spares that are ready for use
	// filling is the path of the spare that Prepare is writing, and filled is its size so far. There is no such spare
	// if filled == 0.
	filling string
	filled  int64
	// tailHasSpace reports that the tail was made from a spare and is less than half full, so no spare is needed yet.
	tailHasSpace bool
	// prepareFailed reports that Prepare has failed since the tail was started.
	prepareFailed bool
}

// needsWork reports whether Prepare should continue a spare or begin one.
func (s *spareState) needsWork() bool { return s.filled > 0 || len(s.ready) == 0 && !s.tailHasSpace }

// WantsPrepare reports whether [Log.Prepare] has work to do. After Prepare has failed, WantsPrepare asks for no
// new spare until the next segment is started.
func (l *Log) WantsPrepare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err == nil && (l.spares.needsWork() && !l.spares.prepareFailed || l.hasIdleRetired())
}

// hasIdleRetired reports whether a retired file has lost its last reader and can now be freed. The caller
// holds mu.
func (l *Log) hasIdleRetired() bool {
	return slices.ContainsFunc(l.retired, func(f *sharedFile) bool { return f.readers == 0 })
}

// Prepare writes a few MiB of a spare segment, if one is needed, and reports whether there is more to write.
// Appends to a prepared segment sync about twice as fast. The log also works without spares, so a failure to
// write one does not fail the log.
//
// Prepare first frees the files that the last Purge had to keep because they were being read.
func (l *Log) Prepare() (more bool, err error) {
	if l.failure() == nil {
		_ = l.fail(l.freeRetired(l.sync)) // a failure is returned below, as l.err
	}
	l.mu.Lock()
	err = l.err
	spare := l.spares
	l.mu.Unlock()
	if err != nil || !spare.needsWork() {
		return false, err
	}
	size := min(spare.filled+prepareStep, l.segmentSize)
	path, err := l.growSpare(spare, size)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.spares.filled = 0
	l.spares.prepareFailed = err != nil
	switch {
	case err != nil:
		return false, wrap(err)
	case size < l.segmentSize:
		l.spares.filling = path
		l.spares.filled = size
		return true, nil
	}
	l.spares.ready = append(l.spares.ready, path)
	return false, nil
}

// growSpare extends the spare that is being written, or a new one, to size, and returns its path. After an
// error it removes the file.
func (l *Log) growSpare(spare spareState, size int64) (path string, err error) {
	var f File
	if spare.filled == 0 {
		path = l.scratchPath(spareFile)
		f, err = l.fs.Create(path)
	} else {
		path = spare.filling
		f, err = l.fs.Open(path)
	}
	if err == nil {
		err = f.Preallocate(size)
		if err == nil {
			err = f.Sync()
		}
		err = closeAfter(f, err)
	}
	if err != nil {
		_ = l.fs.Remove(path) // if this fails, the next Open removes it
	}
	return path, err
}

// takeSpare removes a spare from the list and returns its path, or "" if there is none.
func (l *Log) takeSpare() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spares.ready) == 0 {
		return ""
	}
	path := l.spares.ready[0]
	l.spares.ready = l.spares.ready[1:]
	l.spares.tailHasSpace = true
	return path
}

// wantsAsSpare reports whether a file of this size should be kept as a spare.
func (l *Log) wantsAsSpare(size int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return size == l.segmentSize && len(l.spares.ready) < max(minSpares, len(l.segments))
}

// recycleOrRemove turns f into a spare if the log wants one, and otherwise removes it.
func (l *Log) recycleOrRemove(f *sharedFile) error {
	if !l.wantsAsSpare(f.size) {
		if err := l.fs.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil // an operator may have removed an old snapshot
	}
	path := l.scratchPath(spareFile)
	err := l.fs.Rename(f.path, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the file is gone, but nothing needs it any more
	}
	if errors.Is(markIfFull(err), ErrDiskFull) {
		return l.fs.Remove(f.path) // even a new name can need space
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spares.ready = append(l.spares.ready, path)
	return nil
}
