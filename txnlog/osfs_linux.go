package txnlog

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync uses fdatasync, which skips the file's timestamps. Syncing them would cost a journal commit.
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

// dropCache evicts f's synced pages from the page cache, so that the next reads come from the disk.
func dropCache(f File) {
	if file, ok := f.(osFile); ok {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only advice
	}
}

// readOnce wraps f for one sequential pass that evicts each part from the page cache after reading it.
// Filling the cache with a whole log, and with the unused end of its tail, can take longer than the reads
// themselves.
func readOnce(f File) File {
	if file, ok := f.(osFile); ok {
		return onceFile{file}
	}
	return f
}

// A onceFile evicts everything before the offset of each read from the page cache.
type onceFile struct{ osFile }

func (f onceFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0 {
		_ = unix.Fadvise(int(f.Fd()), 0, offset, unix.FADV_DONTNEED) // it is only advice
	}
	return f.osFile.ReadAt(p, offset)
}
