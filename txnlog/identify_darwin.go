package txnlog

import (
	"os"
	"syscall"
)

func (osFS) Identify(path string) (FileID, error) {
	info, err := os.Stat(path)
	if err != nil {
		return FileID{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return FileID{Inode: stat.Ino, Birth: stat.Birthtimespec.Nano()}, nil
}
