package txnlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
)

// CheckPresent returns an error if the directory or meta has been removed, renamed or replaced, or if the
// newest segment has been removed. It then fails the log permanently, because writes to the open files would
// still succeed and would be lost.
//
// It returns nil if it cannot tell, for example when the process is out of file descriptors. It detects a
// replacement only if the FS is an [Identifier].
func (l *Log) CheckPresent() error {
	l.mu.Lock()
	closed := l.closed
	absent := l.absentErr
	tail := l.tail()
	if tail != nil && tail.missing {
		tail = nil
	}
	l.mu.Unlock()
	if closed {
		return errClosed
	}
	if absent != nil {
		return absent
	}

	absent = l.checkFiles(tail)
	if absent == nil {
		return nil
	}
	_ = l.fail(absent) // fail may return an earlier error, which would hide this cause
	l.mu.Lock()
	defer l.mu.Unlock()
	l.absentErr = wrap(absent)
	return l.absentErr
}

// checkFiles returns an error if meta is known to be gone or replaced, or if tail is not nil and its file is
// gone.
func (l *Log) checkFiles(tail *segment) error {
	metaPath := l.join(metaName)
	id, err := l.lookUp(metaPath)
	if isGone(err) {
		if _, err := l.fs.List(l.dir); isGone(err) {
			return fmt.Errorf("the directory %q has been removed or renamed", l.dir)
		}
		return fmt.Errorf("%q has been removed or renamed", metaPath)
	}
	if err == nil && id.differs(l.metaID) {
		return fmt.Errorf("%q or its directory has been replaced", metaPath)
	}
	if tail == nil {
		return nil
	}
	if _, err := l.lookUp(tail.path); !isGone(err) {
		return nil
	}
	// The log itself may have removed the segment meanwhile, but only after it stopped being the tail.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tail() != tail {
		return nil
	}
	return fmt.Errorf("the newest segment, %q, has been removed or renamed", tail.path)
}

// lookUp is like [directory.identify], but reports a missing file even if the FS is not an Identifier.
func (d directory) lookUp(path string) (FileID, error) {
	if identifier, ok := d.fs.(Identifier); ok {
		return identifier.Identify(path)
	}
	names, err := d.fs.List(d.dir)
	if err == nil && !slices.Contains(names, filepath.Base(path)) {
		err = fs.ErrNotExist
	}
	return FileID{}, err
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
