//go:build linux || darwin

package txnlog

import (
	"errors"
	"io/fs"
	"syscall"
)

func freeSpace(dir string) (int64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if stat.Blocks == 0 {
		return 0, errors.ErrUnsupported // a file system without a size, such as ramfs
	}
	// Some network file systems report more than an int64 can hold.
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), 1<<60)), nil
}

// allocatedSize returns the space that a file takes, which for a sparse file is less than its length.
func allocatedSize(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

func isOutOfSpace(err error) bool { return errors.Is(err, syscall.EDQUOT) }
