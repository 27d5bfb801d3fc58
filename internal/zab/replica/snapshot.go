package replica

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

const (
	// A snapshot is due once the log has grown by logPerSnapshot times the size
	// of the last one, and by at least minLogVolume. That bounds both the share
	// of the disk's work that goes to snapshots and the replay at a restart.
	logPerSnapshot = 4
	minLogVolume   = 32 << 20
	// snapshotsKept leaves one to fall back on.
	snapshotsKept = 2
)

// A snapshot holds a four-byte length, a snapshotHeader of that length, and then
// whatever the state machine wrote.
type snapshotHeader struct {
	Membership core.Membership
	Digest     uint64
}

type localSnapshot struct {
	zxid     txnlog.Zxid
	header   snapshotHeader
	state    io.WriterTo
	logBytes int64 // since the one before
}

// writeTo returns the size of the state.
func (s *localSnapshot) writeTo(w io.Writer) (int64, error) {
	header := new(msgpack.Codec).Append(make([]byte, 4), &s.header)
	binary.BigEndian.PutUint32(header, uint32(len(header)-4))
	if _, err := w.Write(header); err != nil {
		return 0, err
	}
	return s.state.WriteTo(w)
}

// volume measures the log since the last snapshot.
type volume struct {
	records, bytes int64
	// writtenBefore is the log's count of bytes at the last snapshot. Small batches take far
	// more room than their records, since each is padded to a block.
	writtenBefore int64
	snapshotBytes atomic.Int64 // also set from the store lane
}

func (v *volume) add(size int) {
	const framing = 32 // about what a record costs beyond its data
	v.records++
	v.bytes += int64(size) + framing
}

// size counts the records too, since those from before the start were not written by this process.
func (v *volume) size(written int64) int64 { return max(v.bytes, written-v.writtenBefore) }

func (v *volume) restart(written int64) {
	v.records, v.bytes = 0, 0
	v.writtenBefore = written
}

// callsForSnapshot lets each node wait a little longer than the last, so that a quorum
// seldom takes snapshots at once.
func (v *volume) callsForSnapshot(every, id int, written int64) bool {
	if every > 0 {
		return v.records >= int64(every)
	}
	due := max(minLogVolume, logPerSnapshot*v.snapshotBytes.Load())
	return v.size(written) >= due+due/32*int64(id%8)
}

func (r *Replica) snapshotTask(s *localSnapshot) func() Finish {
	return func() Finish {
		if err := r.save(s); err != nil {
			return failed(fmt.Errorf("writing snapshot %v: %w", s.zxid, err))
		}
		// The core hears of the snapshot before older ones go, so that it does
		// not offer one of those to a learner.
		r.mu.Lock()
		r.core.Compacted(s.zxid, 0)
		pin := r.affordablePin(s)
		r.unlock()
		base, err := r.purge(pin)
		if err != nil {
			return failed(err)
		}
		return func() error {
			r.core.Compacted(s.zxid, base)
			r.reportDamage()
			r.snapshot = nil
			return nil
		}
	}
}

func (r *Replica) purge(pin txnlog.Zxid) (base txnlog.Zxid, err error) {
	if base, err = r.log.Purge(snapshotsKept, pin); err != nil {
		return 0, fmt.Errorf("purging the log: %w", err)
	}
	return base, nil
}

// pinned is the log that has been written since a snapshot first found a learner joining.
type pinned struct {
	standing bool
	bytes    int64
}

// affordablePin gives up on joining learners that have cost too much log: one that is slower
// than the writers would fill the disk. They join again, with a later snapshot.
func (r *Replica) affordablePin(s *localSnapshot) txnlog.Zxid {
	if r.pinned.standing { // or else a learner that has only just come would pay for the interval
		r.pinned.bytes += s.logBytes
	}
	if r.pinned.bytes > max(r.cfg.Core.Limits.PinBytes, 2*logPerSnapshot*r.volume.snapshotBytes.Load()) {
		r.core.Unpin()
	}
	pin := r.core.Pin()
	if r.pinned.standing = pin != core.NoPin; !r.pinned.standing {
		r.pinned.bytes = 0
	}
	return pin
}

func (r *Replica) save(s *localSnapshot) error {
	w, err := r.log.CreateSnapshot(s.zxid)
	if err != nil {
		return err
	}
	defer w.Abort()
	size, err := s.writeTo(&politeWriter{Writer: w, replica: r})
	if err != nil {
		return err
	}
	r.volume.snapshotBytes.Store(size)
	return w.Commit()
}

func (r *Replica) restore(z txnlog.Zxid) (header snapshotHeader, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("restoring snapshot %v: %w", z, err)
		}
	}()
	file, err := r.log.OpenSnapshot(z)
	if err != nil {
		return header, err
	}
	defer file.Close()
	header, err = readSnapshot(stoppableReader{file, &r.stopping}, func(state io.Reader) (uint64, error) {
		if err := r.cfg.Machine.Restore(state); err != nil {
			return 0, err
		}
		return r.cfg.Machine.Digest(), nil
	})
	if err != nil {
		return header, err
	}
	r.setMachineVersion(&header.Membership)
	r.volume.restart(r.log.Written())
	r.volume.snapshotBytes.Store(file.Size())
	return header, nil
}

// readSnapshot has load read the state, and checks the digest that it returns.
func readSnapshot(file io.Reader, load func(io.Reader) (uint64, error)) (header snapshotHeader, err error) {
	var length uint32
	if err := binary.Read(file, binary.BigEndian, &length); err != nil {
		return header, err
	}
	encoded, err := io.ReadAll(io.LimitReader(file, int64(length)))
	if err != nil {
		return header, err
	}
	if err := new(msgpack.Codec).Decode(encoded, &header); err != nil {
		return header, err
	}
	digest, err := load(file)
	if err == nil && digest != header.Digest {
		err = fmt.Errorf("the state's digest is %016x, and was %016x when it was saved", digest, header.Digest)
	}
	return header, err
}

// ReadSnapshot reads a snapshot outside a replica. load returns the state's digest.
func ReadSnapshot(file io.Reader, load func(io.Reader) (uint64, error)) (core.Membership, error) {
	header, err := readSnapshot(file, load)
	return header.Membership, err
}

// A politeWriter keeps a large snapshot from holding up writes, or Close.
type politeWriter struct {
	io.Writer
	replica *Replica
	piece   int // bytes since it last gave way
}

func (w *politeWriter) Write(p []byte) (int, error) {
	const pieceSize = 512 << 10
	if w.replica.stopping.Load() {
		return 0, ErrStopped
	}
	if w.piece += len(p); w.piece >= pieceSize && w.replica.cfg.Yield != nil {
		w.piece = 0
		w.replica.cfg.Yield()
	}
	return w.Writer.Write(p)
}

// A stoppableReader keeps a large snapshot from holding up Close.
type stoppableReader struct {
	io.Reader
	stopping *atomic.Bool
}

func (r stoppableReader) Read(p []byte) (int, error) {
	if r.stopping.Load() {
		return 0, ErrStopped
	}
	return r.Reader.Read(p)
}
