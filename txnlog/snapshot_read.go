package txnlog

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/zooid/zooid/internal/base/chunk"
)

// A SnapshotReader reads a snapshot. Purge keeps the snapshot's file until the reader is closed. The reader
// returns only bytes that it has verified, and [io.EOF] only after it has verified the end of the snapshot.
type SnapshotReader struct {
	log      *Log
	snapshot *snapshot
	file     File // nil once closed
	size     int64
	chunks   *chunk.Reader // reads from file, after the header
}

// OpenSnapshot opens the snapshot at z, or fails with [ErrPurged].
func (l *Log) OpenSnapshot(z Zxid) (*SnapshotReader, error) {
	s, err := l.pinSnapshot(z)
	if err != nil {
		return nil, err
	}
	r, err := l.readSnapshot(s)
	return r, wrap(err)
}

func (l *Log) pinSnapshot(z Zxid) (*snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	i := slices.IndexFunc(l.snapshots, func(s *snapshot) bool { return s.zxid == z })
	if i < 0 {
		return nil, ErrPurged
	}
	l.snapshots[i].readers++
	return l.snapshots[i], nil
}

// readSnapshot opens s, which the caller has pinned. The reader releases the pin when it is closed. On an
// error, readSnapshot releases it.
func (l *Log) readSnapshot(s *snapshot) (*SnapshotReader, error) {
	r := &SnapshotReader{log: l, snapshot: s}
	if err := r.open(); err != nil {
		r.recordHealth(err)
		if r.file != nil {
			err = closeAfter(r.file, err)
		}
		l.unpin(&s.sharedFile)
		return nil, err
	}
	return r, nil
}

func (r *SnapshotReader) open() error {
	path := r.snapshot.path
	f, err := r.log.open(path)
	if err != nil {
		return err
	}
	r.file = f
	var h snapshotHeader
	if _, err := readHeader(f, path, 0, &h); err != nil {
		return err
	}
	if h.Zxid != r.snapshot.zxid {
		return damaged(path, 0, "it holds the snapshot at %v", h.Zxid)
	}
	if r.size, err = f.Size(); err != nil {
		return err
	}
	r.seek(chunk.Position{Offset: headerSize(&h)})
	return nil
}

// seek makes r continue with the chunk at p.
func (r *SnapshotReader) seek(p chunk.Position) {
	rest := io.NewSectionReader(r.file, p.Offset, max(r.size-p.Offset, 0))
	r.chunks = chunk.NewReader(rest, p, func(offset int64, reason string) error {
		return damaged(r.snapshot.path, offset, "%s", reason)
	})
}

// verify reads all of s, and records its health.
func (l *Log) verify(s *snapshot) error {
	l.mu.Lock()
	s.readers++
	l.mu.Unlock()
	r, err := l.readSnapshot(s)
	if err != nil {
		return err
	}
	for err == nil {
		err = r.chunks.Next()
	}
	r.recordHealth(err)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, r.Close())
}

// recordHealth updates the snapshot's health from err, the result of a read, so that Damage reports a bad
// snapshot and Purge does not rely on it.
func (r *SnapshotReader) recordHealth(err error) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if r.snapshot.health == bad {
		return // this reader may have passed the damaged part before it became corrupt
	}
	switch {
	case errors.Is(err, io.EOF):
		r.snapshot.health = good
	case asDamage(err) != nil:
		r.snapshot.health = bad
		r.snapshot.cause = asDamage(err)
	}
}

// Size returns the size of the file, which is slightly more than the total that Read returns.
func (r *SnapshotReader) Size() int64 { return r.size }

// Read implements [io.Reader].
func (r *SnapshotReader) Read(p []byte) (int, error) {
	if r.file == nil {
		return 0, fs.ErrClosed
	}
	n, err := r.chunks.Read(p)
	if err != nil {
		r.recordHealth(err)
	}
	return n, err
}

// Close releases the snapshot. Calling it again does nothing.
func (r *SnapshotReader) Close() error {
	if r.file == nil {
		return nil
	}
	err := r.file.Close()
	r.file = nil
	r.log.unpin(&r.snapshot.sharedFile)
	return err
}
