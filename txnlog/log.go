package txnlog

import (
	"cmp"
	"io"
	"sync"
	"sync/atomic"
)

// A Log is the stored history in one directory, opened by [Open]. It starts no goroutine and reads no clock.
//
// Its methods are divided among three kinds of caller, which may run concurrently:
//
//   - The log writer makes one call at a time of Append, Truncate, SetEpochs and SetIdentity.
//   - The background worker makes one call at a time of CreateSnapshot, the methods of [SnapshotWriter],
//     Purge, Prepare, RemoveSpares and SaveNotes.
//   - Any number of readers call Read, OpenSnapshot, WantsPrepare, Recovered, CheckPresent, Written, Syncs,
//     Space, Damage and RepairGap. Scrub is a reader too, but only one call of it may run at a time.
//
// No caller waits for another's disk operations, with one exception: while there is damage, any of them may
// save meta, and those saves are serialised.
type Log struct {
	directory
	meter       Meter // nil if the FS is not one
	segmentSize int64
	blockSize   uint32
	rand        func() uint64
	lock        io.Closer
	recovered   Recovered
	metaFile    metaFile
	metaID      FileID // the identity of the meta file at Open, for CheckPresent

	written atomic.Int64
	syncs   atomic.Uint64

	// These fields belong to the log writer. Install uses them too, and so requires the log writer to be
	// idle.
	meta         meta          // ahead of the meta file: it includes the batches since the last save
	tailFile     File          // nil while the tail is sealed
	appender     appender      // writes to tailFile; nil until the first batch
	directBuffer alignedBuffer // shared by successive appenders
	buffer       []byte        // reused to encode batches
	partialBatch bool          // a batch that did not fit on the disk may lie beyond the end of the tail
	lastMarker   uint64        // the highest number that a marker file is known to have had

	pass scrubPass // used only by Scrub, so it needs no lock

	// mu guards the remaining fields. It is never held during a call to the FS. A caller that needs both
	// locks takes metaFile.mu first.
	mu        sync.Mutex
	err       error // the first failure, after which the log accepts no changes
	absentErr error // the error that CheckPresent has found
	closed    bool
	// Read can return the records in (base, last], which are durable. Purge has discarded the records up
	// to floor, so damage at or below floor is ignored. The records in (floor, base] are still on disk but
	// unverified: they are needed only if a later Open must fall back to an older snapshot.
	//
	// Invariant: floor <= base <= last. Unless the state is lost (see [Damage].NoState), the zxid of the newest
	// snapshot, or 0 if there is none, lies in [base, last].
	floor, base, last Zxid
	ends              epochEnds // the last zxid of each epoch among the records after the base
	// segments is ordered oldest first. Invariant: each segment's After equals the previous one's Last.
	segments    []*segment
	snapshots   []*snapshot   // oldest first
	retired     []*sharedFile // no longer part of the history, but not yet removed or recycled
	rewrites    uint64        // counts truncations and installs, so that a reader can detect one
	lastScratch uint64        // the highest number of a spare or incomplete file
	spares      spareState

	damagedRanges []*damagedRange // ascending and not overlapping; each ends above floor
	// stateLoss is the reason why Open found no good snapshot to continue from. Damage reports it as the Cause.
	stateLoss *DamageError
	// orphans are segment files that are not in the chain from meta. They are kept while the log is damaged, because
	// they may hold records that a break in the chain has cut off.
	orphans []*sharedFile
}

// Recovered returns what Open found.
func (l *Log) Recovered() Recovered { return l.recovered }

// Written returns how many bytes of batches, padding included, have been appended
// since Open.
func (l *Log) Written() int64 { return l.written.Load() }

// Syncs returns how many syncs of files and of the directory the log writer has completed. One call may need
// several syncs, so a rising count during a long call shows that the disk is slow and not hung.
func (l *Log) Syncs() uint64 { return l.syncs.Load() }

// countSync counts one of the log writer's syncs if err, its result, is nil. It returns err.
func (l *Log) countSync(err error) error {
	if err == nil {
		l.syncs.Add(1)
	}
	return err
}

// syncCounted syncs the directory on behalf of the log writer.
func (l *Log) syncCounted() error { return l.countSync(l.sync()) }

// failure returns the reason why the log accepts no more changes, or nil.
func (l *Log) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// fail makes the log refuse all further changes, and returns the log's first failure. If err is nil, it does
// nothing and returns nil. The failure is permanent because retrying is not safe: after a failed sync the kernel
// may drop the data, and the next sync then succeeds without it.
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

// scratchPath returns an unused path for a spare or incomplete file.
func (l *Log) scratchPath(kind fileKind) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastScratch++
	return l.path(fileName{kind: kind, number: l.lastScratch})
}
