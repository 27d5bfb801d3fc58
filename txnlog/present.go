package txnlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
)

// CheckPresent returns an error if the directory or meta has been removed,
// renamed or replaced, or the newest segment removed. Writes to the open files
// would still succeed, and be lost, so the log then fails for good.
//
// It returns nil when it cannot tell, as when the process is out of file
// descriptors. It notices a replacement only if the FS is an [Identifier].
func (l *Log) CheckPresent() error {
	l.mu.Lock()
	closed := l.closed
	absent := l.absent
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

	absent = l.findAbsence(tail)
	if absent == nil {
		return nil
	}
	_ = l.fail(absent) // an earlier failure would not name the cause
	l.mu.Lock()
	defer l.mu.Unlock()
	l.absent = wrap(absent)
	return l.absent
}

func (l *Log) findAbsence(tail *segment) error {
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
	// The log removes a segment only after it has stopped being the tail.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tail() != tail {
		return nil
	}
	return fmt.Errorf("the newest segment, %q, has been removed or renamed", tail.path)
}

// lookUp is identify, which on any FS fails for a file that is not there.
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
