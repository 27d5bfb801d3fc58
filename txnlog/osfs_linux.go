package txnlog

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which would cost a journal commit.
func (f osFile) Sync() error {
	if err := ignoringEINTR(func() error { return unix.Fdatasync(int(f.Fd())) }); err != nil {
		return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
	}
	return nil
}

func ignoringEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// dropCache makes the next reads of what has been synced come from the disk.
func dropCache(f File) {
	if file, real := f.(osFile); real {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only advice
	}
}

// readOnce returns f for a pass from start to end that leaves nothing in the page cache.
// Filling it with a whole log, and with the unused end of its last segment, can take longer
// than reading them.
func readOnce(f File) File {
	if file, real := f.(osFile); real {
		return onceFile{file}
	}
	return f
}

type onceFile struct{ osFile }

func (f onceFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0 {
		_ = unix.Fadvise(int(f.Fd()), 0, offset, unix.FADV_DONTNEED) // it is only advice
	}
	return f.osFile.ReadAt(p, offset)
}
