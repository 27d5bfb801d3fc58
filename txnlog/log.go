package txnlog

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

const defaultSegmentSize = 16 << 20

// Options configure a [Log]. The zero value is right for production.
type Options struct {
	// FS holds the files. Nil means [OS].
	FS FS
	// SegmentSize is the size of a log file; a larger batch gets a larger one.
	// Zero means 16 MiB. It may differ from one Open to the next.
	SegmentSize int64
	// BlockSize is the unit that a power cut may spoil as a whole while the disk
	// writes it. Each batch is padded to whole blocks, so that no later write puts
	// it at risk. It is a power of two from 64 to 65536, and zero means 4096. It may
	// differ from one Open to the next.
	BlockSize int
	// Salvage lets Open succeed in spite of damage, as long as meta and the end
	// of the log are known. It changes no damaged file; [Log.Damage] says what is lost.
	Salvage bool
	// Rand gives salts and disk ids, and must not repeat its values from one
	// Open to the next. Nil means crypto/rand.
	Rand func() uint64
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = OS()
	}
	if o.Rand == nil {
		o.Rand = func() uint64 {
			var b [8]byte
			_, _ = rand.Read(b[:]) // it never fails
			return binary.LittleEndian.Uint64(b[:])
		}
	}
	o.SegmentSize = cmp.Or(o.SegmentSize, defaultSegmentSize)
	o.BlockSize = cmp.Or(o.BlockSize, defaultBlockSize)
	return o
}

// A Log is an open directory. It starts no goroutine and reads no clock.
// Its callers form three lanes, which may run at the same time:
//
//   - The log lane, one call at a time: Append, Truncate, SetEpochs and SetIdentity.
//   - The background lane, one call at a time: CreateSnapshot and the methods
//     of what it returns, Purge, Prepare and SaveNotes.
//   - Readers, any number: Read, OpenSnapshot, WantsPrepare, Recovered,
//     CheckPresent, Written, Syncs, Damage and Mend; and one call at a time of Scrub.
//
// No lane waits for another's disk operations, except that the lanes take turns
// at saving meta while there is damage.
type Log struct {
	directory
	segmentSize int64
	blockSize   uint32
	rand        func() uint64
	lock        io.Closer
	recovered   Recovered
	metaFile    metaFile
	metaID      FileID

	written atomic.Int64
	syncs   atomic.Uint64

	// These belong to the log lane, and to Install while that is idle.
	meta         meta     // ahead of its file by the batches since the last save
	tailFile     File     // nil while the tail is sealed
	appender     appender // of tailFile, from its first batch on
	directBuffer alignedBuffer
	buffer       []byte
	lastMarker   uint64 // the highest number that a marker is known to have had

	pass scrubPass // belongs to Scrub

	// mu guards the rest, and is never held across a call of the FS.
	mu     sync.Mutex
	err    error // the first failure, after which nothing changes
	absent error // what CheckPresent has found
	closed bool
	// Invariant: floor <= base <= last, and last is durable. Purge has given up
	// all that is at or below floor, so damage there does not matter. Unless the
	// state is lost, base <= the newest snapshot (or 0) <= last.
	floor, base, last Zxid
	ends              epochEnds // of the records after base
	// Invariant: each segment's After is the Last of the one before. Those
	// below base are unverified, and wait for a recovery that needs them.
	segments  []*segment
	snapshots []*snapshot   // oldest first
	retired   []*sharedFile // out of the history, but still on disk
	rewrites  uint64        // counts truncations and installs
	scratch   uint64        // the highest number of a spare or incomplete file
	space     space

	flaws []*flaw // ascending; they do not overlap, and end above floor
	// stateLoss is why Open found no state for the base.
	stateLoss *DamageError
	// strays are segments that are not in the chain. They stay while the log is damaged.
	strays []*sharedFile
}

// Open creates dir if need be, locks it, and recovers the log in it. It cuts
// off an unfinished write, and makes all that it found durable. Damage that loses
// anything is reported as a [*DamageError], and leaves the files untouched; but see
// [Options].Salvage.
func Open(dir string, o Options) (*Log, error) {
	if o.SegmentSize < 0 {
		return nil, fmt.Errorf("txnlog: SegmentSize %d is negative", o.SegmentSize)
	}
	o = o.withDefaults()
	if !validBlockSize(o.BlockSize) {
		return nil, fmt.Errorf("txnlog: BlockSize %d is not a power of two from %d to %d", o.BlockSize, minBlockSize, maxBlockSize)
	}
	l := &Log{directory: directory{o.FS, dir}, segmentSize: o.SegmentSize, blockSize: uint32(o.BlockSize), rand: o.Rand}
	var err error
	if l.lock, err = l.claim(); err == nil {
		if err = l.recover(o.Salvage); err == nil {
			return l, nil
		}
		_ = l.release() // err says more
	}
	return nil, wrap(err)
}

// claim creates and locks the directory.
func (d directory) claim() (io.Closer, error) {
	if err := d.fs.MkdirAll(d.dir); err != nil {
		return nil, err
	}
	return d.fs.Lock(d.join(lockName))
}

// Recovered returns what Open found.
func (l *Log) Recovered() Recovered { return l.recovered }

// Written returns how many bytes of batches, padding included, have been appended
// since Open.
func (l *Log) Written() int64 { return l.written.Load() }

// Syncs returns how many syncs of files and of the directory the log lane has
// completed. While one call takes long, it tells a slow disk from a hung one.
func (l *Log) Syncs() uint64 { return l.syncs.Load() }

// countSync takes the outcome of one of the log lane's syncs, and returns it.
func (l *Log) countSync(err error) error {
	if err == nil {
		l.syncs.Add(1)
	}
	return err
}

// syncCounted syncs the directory for the log lane.
func (l *Log) syncCounted() error { return l.countSync(l.sync()) }

// Close marks the log as cleanly closed, unless it has failed, and unlocks the
// directory. All lanes must have stopped. Calling it again does nothing.
func (l *Log) Close() error {
	l.mu.Lock()
	closed, failed := l.closed, l.err != nil
	l.closed, l.err = true, cmp.Or(l.err, errClosed)
	l.mu.Unlock()
	if closed {
		return nil
	}
	var err error
	if !failed {
		err = l.markClosed()
	}
	return wrap(errors.Join(err, l.release()))
}

func (l *Log) markClosed() error {
	// What now has the directory's name is not this log's to write in.
	if err := l.findAbsence(nil); err != nil {
		return err
	}
	if l.tailIsDamaged() {
		l.meta.seal(l.meta.Tail)
	} else if l.meta.TailState == tailOpen {
		l.meta.TailState = tailClosed
	}
	oldMarker := &sharedFile{path: l.markerPath()}
	if err := l.createMarker(); err != nil {
		// The clean-close mark needs neither space nor a file descriptor.
		return errors.Join(err, l.saveMeta())
	}
	if err := l.saveMeta(); err != nil {
		return err
	}
	if err := l.recycleOrRemove(oldMarker); err != nil {
		return err
	}
	return l.syncCounted()
}

func (l *Log) release() error {
	err := l.closeTail()
	if l.metaFile.file != nil {
		err = closeAfter(l.metaFile.file, err)
	}
	return errors.Join(err, l.lock.Close())
}

func (l *Log) closeTail() error {
	f := l.tailFile
	if f == nil {
		return nil
	}
	l.tailFile = nil
	if a := l.appender; a != nil {
		l.appender = nil
		return closeAfter(f, a.Close())
	}
	return f.Close()
}

// failure returns the reason why the log takes no more changes, or nil.
func (l *Log) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// fail makes err final, unless it is nil. A sync that is tried again may
// succeed although the kernel has dropped the data.
func (l *Log) fail(err error) error {
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, wrap(err))
	return l.err
}

// unpin ends one reader's use of f.
func (l *Log) unpin(f *sharedFile) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f.readers--
}

// scratchPath returns a path that is not in use.
func (l *Log) scratchPath(kind fileKind) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scratch++
	return l.path(fileName{kind: kind, number: l.scratch})
}
