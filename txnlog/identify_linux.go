package txnlog

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

func (osFS) Identify(path string) (FileID, error) {
	var stat unix.Statx_t
	err := ignoringEINTR(func() error {
		const fields = unix.STATX_INO | unix.STATX_BTIME | unix.STATX_SIZE | unix.STATX_BLOCKS
		return unix.Statx(unix.AT_FDCWD, path, 0, fields, &stat)
	})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		// An old kernel or a sandbox may not offer statx.
		var plain unix.Stat_t
		err = ignoringEINTR(func() error { return unix.Stat(path, &plain) })
		stat = unix.Statx_t{Ino: plain.Ino, Size: uint64(plain.Size), Blocks: uint64(plain.Blocks)}
	}
	if err != nil {
		return FileID{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	id := FileID{Inode: stat.Ino, Reserved: stat.Size == 0 && stat.Blocks > 0}
	if stat.Mask&unix.STATX_BTIME != 0 {
		id.Birth = stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
	}
	return id, nil
}

// reserve durably allocates a block to an empty file without changing its length. It does nothing if the
// file system cannot do that.
func (f osFile) reserve() error {
	if unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, 1) != nil {
		return nil
	}
	return f.File.Sync()
}
