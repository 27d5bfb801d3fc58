package txnlog

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// A SnapshotReader reads a snapshot, which Purge keeps until it is closed. It
// returns only verified bytes, and [io.EOF] only at a verified end.
type SnapshotReader struct {
	log      *Log
	snapshot *snapshot
	file     File // nil once closed
	size     int64

	offset   int64
	checksum uint32
	buffer   []byte
	unread   []byte
	err      error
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

// readSnapshot takes over a pin on s.
func (l *Log) readSnapshot(s *snapshot) (*SnapshotReader, error) {
	r := &SnapshotReader{log: l, snapshot: s}
	if err := r.open(); err != nil {
		r.judge(err)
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
	r.offset = headerSize(&h)
	r.size, err = f.Size()
	return err
}

// verify reads s through, which settles its health.
func (l *Log) verify(s *snapshot) error {
	l.mu.Lock()
	s.readers++
	l.mu.Unlock()
	r, err := l.readSnapshot(s)
	if err != nil {
		return err
	}
	for err == nil {
		err = r.readChunk()
	}
	r.judge(err)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, r.Close())
}

// judge notes what the end of a reading says about the snapshot, so that Damage
// reports a bad one and Purge does not count on it.
func (r *SnapshotReader) judge(err error) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	switch {
	case r.snapshot.health == bad: // another reader may have got past the place before it rotted
	case errors.Is(err, io.EOF):
		r.snapshot.health = good
	case asDamage(err) != nil:
		r.snapshot.health = bad
		r.snapshot.cause = asDamage(err)
	}
}

// Size returns the size of the file, a little more than Read gives in all.
func (r *SnapshotReader) Size() int64 { return r.size }

// Read implements [io.Reader].
func (r *SnapshotReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if r.err = r.readChunk(); r.err != nil {
			r.judge(r.err)
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

func (r *SnapshotReader) readChunk() error {
	prefix, err := r.peek(chunkPrefixSize)
	if err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(prefix)
	if length > maxChunkSize {
		return damaged(r.snapshot.path, r.offset, "a chunk claims %d bytes", length)
	}
	end := chunkPrefixSize + int(length)
	chunk, err := r.peek(end + checksumSize)
	if err != nil {
		return err
	}
	if r.checksum = checksum(r.checksum, chunk[:end]); r.checksum != binary.LittleEndian.Uint32(chunk[end:]) {
		return damaged(r.snapshot.path, r.offset, "a chunk fails its checksum")
	}
	r.unread, r.offset = chunk[chunkPrefixSize:end], r.offset+int64(len(chunk))
	switch {
	case length > 0:
		return nil
	case r.offset < r.size:
		return damaged(r.snapshot.path, r.offset, "bytes follow the end of the snapshot")
	}
	return io.EOF
}

// peek returns the next n bytes of the file.
func (r *SnapshotReader) peek(n int) ([]byte, error) {
	r.buffer = slices.Grow(r.buffer[:0], n)[:n]
	got, err := readUpTo(r.file, r.buffer, r.offset)
	if err == nil && got < n {
		err = damaged(r.snapshot.path, r.offset, "the snapshot is cut short")
	}
	return r.buffer, err
}

// Close releases the snapshot. Calling it again does nothing.
func (r *SnapshotReader) Close() error {
	if r.file == nil {
		return nil
	}
	err := r.file.Close()
	r.file, r.unread, r.err = nil, nil, fs.ErrClosed
	r.log.unpin(&r.snapshot.sharedFile)
	return err
}
