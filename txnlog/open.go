package txnlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// Open creates dir if it is missing, locks it, and recovers the log in it. It discards an unfinished write,
// and makes everything else that it found durable. If damage has lost any data, Open returns a
// [*DamageError] and leaves the files untouched, unless [Options].Salvage is set.
func Open(dir string, o Options) (*Log, error) {
	if o.SegmentSize < 0 {
		return nil, fmt.Errorf("txnlog: SegmentSize %d is negative", o.SegmentSize)
	}
	o = o.withDefaults()
	if !validBlockSize(o.BlockSize) {
		return nil, fmt.Errorf("txnlog: BlockSize %d is not a power of two from %d to %d",
			o.BlockSize, minBlockSize, maxBlockSize)
	}
	d := directory{o.FS, dir}
	lock, err := d.createAndLock()
	if err != nil {
		return nil, wrap(err)
	}
	l := &Log{directory: d, segmentSize: o.SegmentSize, blockSize: uint32(o.BlockSize), rand: o.Rand, lock: lock}
	l.meter, _ = o.FS.(Meter)
	if err := l.recover(o.Salvage); err != nil {
		_ = l.release() // the recovery error is more useful
		return nil, wrap(err)
	}
	return l, nil
}

func (d directory) createAndLock() (io.Closer, error) {
	if err := d.fs.MkdirAll(d.dir); err != nil {
		return nil, err
	}
	return d.fs.Lock(d.join(lockName))
}

// Close marks the log as cleanly closed, unless it has failed, and unlocks the directory. Only a reader's
// call may be in progress, and it may then fail. Calling Close again does nothing.
func (l *Log) Close() (err error) {
	l.mu.Lock()
	closed := l.closed
	failed := l.err != nil
	l.closed = true
	l.err = cmp.Or(l.err, errClosed)
	l.mu.Unlock()
	if closed {
		return nil
	}
	defer func() { err = wrap(errors.Join(err, l.release())) }()
	if failed {
		return nil
	}
	return l.markClosed()
}

// Abort is like [Log.Close], but writes nothing, so the next Open recovers as after a crash. Use it when a call to the
// log has panicked. After Close it does nothing.
func (l *Log) Abort() {
	_ = l.fail(errClosed) // Close does not mark a failed log as cleanly closed
	_ = l.Close()         // nothing is written, so an error loses nothing
}

// markClosed records a clean close in meta, and replaces the marker file.
func (l *Log) markClosed() error {
	// If the directory has been removed or replaced, its path no longer refers to this log's files.
	if err := l.checkFiles(nil); err != nil {
		return err
	}
	if l.tailIsDamaged() || l.partialBatch {
		l.meta.seal(l.meta.Tail)
	} else if l.meta.TailState == tailOpen {
		l.meta.TailState = tailClosed
	}
	oldMarker := &sharedFile{path: l.markerPath()}
	if err := l.createMarker(); err != nil {
		// Record the clean close anyway: saving meta needs neither disk space nor a new file descriptor.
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

// release closes the open files and unlocks the directory.
func (l *Log) release() error {
	l.metaFile.mu.Lock() // a reader that has found damage may be saving meta
	defer l.metaFile.mu.Unlock()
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
