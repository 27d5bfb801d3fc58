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

type snapshot struct {
	sharedFile
	zxid   Zxid
	health health
	cause  *DamageError // why it is bad
}

type health uint8

const (
	unverified health = iota // older than the one that Open needed
	good
	bad
)

// newestGoodSnapshot returns its zxid, or 0. The caller holds mu.
func (l *Log) newestGoodSnapshot() Zxid {
	for _, s := range slices.Backward(l.snapshots) {
		if s.health == good {
			return s.zxid
		}
	}
	return 0
}

// newestSnapshot returns its zxid, even if it is bad, or 0. The caller holds mu.
func (l *Log) newestSnapshot() Zxid {
	if len(l.snapshots) == 0 {
		return 0
	}
	return l.snapshots[len(l.snapshots)-1].zxid
}

// A SnapshotWriter streams a snapshot to disk. It has no effect until Commit or
// Install. Either of those, or Abort, finishes it, whatever they return.
type SnapshotWriter struct {
	log  *Log
	zxid Zxid
	path string // empty once the file is kept or removed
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
		return n, err
	}
	w.synced = w.offset
	return n, w.file.Sync()
}

// CreateSnapshot starts a snapshot of the state at z. Several may be under way.
func (l *Log) CreateSnapshot(z Zxid) (*SnapshotWriter, error) {
	if err := l.failure(); err != nil {
		return nil, err
	}
	path := l.scratchPath(incompleteFile)
	f, err := l.fs.Create(path)
	if err != nil {
		return nil, l.fail(err)
	}
	h := &snapshotHeader{Zxid: z}
	w := &SnapshotWriter{log: l, zxid: z, path: path, file: f}
	w.chunks = chunk.NewWriter(&syncingWriter{file: f, offset: headerSize(h)}, 0)
	if _, err := f.WriteAt(encodeHeader(h), 0); err != nil {
		w.Abort()
		return nil, l.fail(err)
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
	return n, w.log.fail(err)
}

// Commit keeps the snapshot, which must be of a record that the log holds
// durably and will never truncate, or of its base. One at or below the newest good
// snapshot is discarded without an error. It replaces a bad one of the same zxid.
func (w *SnapshotWriter) Commit() error {
	defer w.Abort()
	if err := w.usable(); err != nil {
		return err
	}
	l := w.log
	l.mu.Lock()
	outdated := w.zxid <= l.newestGoodSnapshot()
	held := l.holds(w.zxid)
	flawed := len(l.flaws) > 0
	l.mu.Unlock()
	if outdated {
		return nil
	}
	if !held {
		return fmt.Errorf("txnlog: cannot keep a snapshot at %v, which the log does not hold", w.zxid)
	}
	if flawed {
		if err := l.recordRepairs(); err != nil {
			return err
		}
	}
	s, err := w.keep(l.meta.Installs)
	if err != nil {
		return l.fail(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshots = slices.DeleteFunc(l.snapshots, func(old *snapshot) bool { return old.zxid == s.zxid })
	l.snapshots = append(l.snapshots, s)
	slices.SortFunc(l.snapshots, func(a, b *snapshot) int { return cmp.Compare(a.zxid, b.zxid) })
	return nil
}

// Install atomically replaces the log and all snapshots with this one, whose
// zxid must be above the log's last. The next Append follows that zxid. The log
// lane must be idle meanwhile.
func (w *SnapshotWriter) Install() error {
	defer w.Abort()
	if err := w.usable(); err != nil {
		return err
	}
	l := w.log
	if last := l.meta.Tail.Last; w.zxid <= last {
		return fmt.Errorf("txnlog: cannot install a snapshot at %v over a log that reaches %v", w.zxid, last)
	}
	s, err := w.keep(l.meta.Installs + 1)
	if err != nil {
		return l.fail(err)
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
	l.snapshots, l.base, l.ends = []*snapshot{s}, w.zxid, nil
	l.floor = w.zxid
	l.flaws = nil
	l.retireStrays()
	l.rewrites++
	l.publishTail()
	l.mu.Unlock()
	return l.fail(l.tidyAfterSeal())
}

// keep ends the file, and makes it durable under its proper name.
func (w *SnapshotWriter) keep(installs uint64) (*snapshot, error) {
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
	// A retired snapshot of this name may be waiting for its readers.
	w.log.mu.Lock()
	w.log.retired = slices.DeleteFunc(w.log.retired, func(f *sharedFile) bool { return f.path == s.path })
	w.log.mu.Unlock()
	if err := w.log.fs.Rename(w.path, s.path); err != nil {
		return nil, err
	}
	w.path = ""
	return s, w.log.sync()
}

// Abort discards the snapshot, unless it is already finished.
func (w *SnapshotWriter) Abort() {
	w.log.mu.Lock()
	closed := w.log.closed // the directory may be someone else's by now
	w.log.mu.Unlock()
	// Errors do not matter: the next Open removes what is left.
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
