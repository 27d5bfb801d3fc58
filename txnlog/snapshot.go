package txnlog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zooid/zooid/internal/base/chunk"
)

// snapshotSyncInterval is how many bytes of a snapshot are written between syncs. It bounds the unsynced
// data that a sync of the log may have to wait behind.
const snapshotSyncInterval = 4 << 20

type snapshotHeader struct{ Zxid Zxid }

func (*snapshotHeader) format() (string, uint16) { return "ZSNP", 1 }

// A snapshot is the in-memory state of one snapshot file.
type snapshot struct {
	sharedFile
	zxid   Zxid
	health health
	cause  *DamageError // set if health is bad
}

// health is what is known about the integrity of a snapshot.
type health uint8

const (
	unverified health = iota // not read yet, because Open found a newer good snapshot
	good
	bad
)

// newestGoodSnapshot returns the zxid of the newest good snapshot, or 0. The caller holds mu.
func (l *Log) newestGoodSnapshot() Zxid {
	for _, s := range slices.Backward(l.snapshots) {
		if s.health == good {
			return s.zxid
		}
	}
	return 0
}

// newestSnapshot returns the zxid of the newest snapshot, whatever its health, or 0. The caller holds mu.
func (l *Log) newestSnapshot() Zxid {
	if len(l.snapshots) == 0 {
		return 0
	}
	return l.snapshots[len(l.snapshots)-1].zxid
}

// A SnapshotWriter streams a snapshot to disk. The snapshot has no effect until Commit or Install. A call of
// Commit, Install or Abort finishes the writer, even if the call fails, and so does a Write that fails. After
// [ErrDiskFull] the snapshot is discarded, and the log is as it was.
type SnapshotWriter struct {
	log  *Log
	zxid Zxid
	path string // the path of the incomplete file; empty once the file is renamed or removed
	file File   // nil once closed

	chunks *chunk.Writer // writes to file, after the header
}

// A syncingWriter writes sequentially to a file, and syncs it after every snapshotSyncInterval bytes.
type syncingWriter struct {
	file   File
	offset int64 // of the next write
	synced int64 // the offset at the last sync
}

func (w *syncingWriter) Write(p []byte) (int, error) {
	n, err := w.file.WriteAt(p, w.offset)
	w.offset += int64(n)
	if err != nil || w.offset-w.synced < snapshotSyncInterval {
		return n, markIfFull(err)
	}
	w.synced = w.offset
	return n, w.file.Sync()
}

// CreateSnapshot starts a snapshot of the state at z. Several snapshots may be in progress at once.
func (l *Log) CreateSnapshot(z Zxid) (*SnapshotWriter, error) {
	if err := l.failure(); err != nil {
		return nil, err
	}
	path := l.scratchPath(incompleteFile)
	f, err := l.fs.Create(path)
	if err != nil {
		return nil, l.failUnlessFull(markIfFull(err))
	}
	h := &snapshotHeader{Zxid: z}
	w := &SnapshotWriter{log: l, zxid: z, path: path, file: f}
	w.chunks = chunk.NewWriter(&syncingWriter{file: f, offset: headerSize(h)}, 0)
	if _, err := f.WriteAt(encodeHeader(h), 0); err != nil {
		w.Abort()
		return nil, l.failUnlessFull(markIfFull(err))
	}
	return w, nil
}

func (w *SnapshotWriter) usable() error {
	if w.file == nil {
		return cmp.Or(w.log.failure(), errFinished)
	}
	return w.log.failure()
}

// Write implements [io.Writer].
func (w *SnapshotWriter) Write(p []byte) (int, error) {
	if err := w.usable(); err != nil {
		return 0, err
	}
	n, err := w.chunks.Write(p)
	if err != nil {
		w.Abort()
	}
	return n, w.log.failUnlessFull(err)
}

// Commit durably adds the snapshot to the log. Its zxid must be the log's base, or a record that the log
// holds durably and will never truncate. A snapshot at or below the newest good one is discarded without an
// error. A snapshot replaces a bad one with the same zxid.
func (w *SnapshotWriter) Commit() error {
	defer w.Abort()
	if err := w.usable(); err != nil {
		return err
	}
	l := w.log
	l.mu.Lock()
	outdated := w.zxid <= l.newestGoodSnapshot()
	held := l.holds(w.zxid)
	hasDamage := len(l.damagedRanges) > 0
	l.mu.Unlock()
	if outdated {
		return nil
	}
	if !held {
		return fmt.Errorf("txnlog: cannot keep a snapshot at %v, which the log does not hold", w.zxid)
	}
	if hasDamage {
		if err := l.saveDamageState(); err != nil {
			return err
		}
	}
	s, err := w.finish(l.meta.Installs)
	if err != nil {
		return l.failUnlessFull(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshots = slices.DeleteFunc(l.snapshots, func(old *snapshot) bool { return old.zxid == s.zxid })
	l.snapshots = append(l.snapshots, s)
	slices.SortFunc(l.snapshots, func(a, b *snapshot) int { return cmp.Compare(a.zxid, b.zxid) })
	return nil
}

// Install atomically replaces all the records and snapshots with this snapshot, whose zxid must be above that
// of the log's last record. The next Append must follow the snapshot's zxid. The log writer (see [Log]) must be idle
// during the call.
func (w *SnapshotWriter) Install() error {
	defer w.Abort()
	if err := w.usable(); err != nil {
		return err
	}
	l := w.log
	if last := l.meta.Tail.Last; w.zxid <= last {
		return fmt.Errorf("txnlog: cannot install a snapshot at %v over a log that reaches %v", w.zxid, last)
	}
	s, err := w.finish(l.meta.Installs + 1)
	if err != nil {
		return l.failUnlessFull(err)
	}
	l.meta.Installs++
	l.meta.seal(extent{Last: w.zxid})
	l.meta.Files.Tail = FileID{}
	if err := l.saveMeta(); err != nil {
		return l.fail(err)
	}

	l.mu.Lock()
	l.retireSegments(0, len(l.segments))
	for _, old := range l.snapshots {
		l.retired = append(l.retired, &old.sharedFile)
	}
	l.snapshots = []*snapshot{s}
	l.base = w.zxid
	l.ends = nil
	l.floor = w.zxid
	l.damagedRanges = nil
	l.retireOrphans()
	l.rewrites++
	l.publishTail()
	l.mu.Unlock()
	return l.fail(l.cleanUpAfterSeal())
}

// finish writes the end of the file, and makes the file durable under its final name.
func (w *SnapshotWriter) finish(installs uint64) (*snapshot, error) {
	if err := w.chunks.Close(); err != nil {
		return nil, err
	}
	f := w.file
	w.file = nil
	if err := closeAfter(f, f.Sync()); err != nil {
		return nil, err
	}
	s := &snapshot{zxid: w.zxid, health: good}
	s.path = w.log.path(fileName{snapshotFile, w.zxid, installs})
	// A retired snapshot with the same path may still be waiting for its readers. Drop it from the list,
	// because freeing it later would remove the new file.
	w.log.mu.Lock()
	w.log.retired = slices.DeleteFunc(w.log.retired, func(f *sharedFile) bool { return f.path == s.path })
	w.log.mu.Unlock()
	if err := w.log.fs.Rename(w.path, s.path); err != nil {
		return nil, markIfFull(err)
	}
	w.path = ""
	return s, w.log.sync()
}

// Abort discards the snapshot, unless it is already finished.
func (w *SnapshotWriter) Abort() {
	w.log.mu.Lock()
	closed := w.log.closed // after Close, another Log may own the directory
	w.log.mu.Unlock()
	// Errors are ignored, because the next Open removes any incomplete file.
	if w.file != nil {
		_ = w.file.Close()
	}
	if w.path != "" && !closed {
		_ = w.log.fs.Remove(w.path)
	}
	w.file = nil
	w.path = ""
	w.chunks = nil
}
