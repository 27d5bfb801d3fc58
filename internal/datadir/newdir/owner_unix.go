//go:build unix

package newdir

import (
	"os"
	"path/filepath"
	"syscall"
)

// inheritOwner gives path the owner and group of its parent directory, if this process is root and the
// parent belongs to another user. Without that, the user could not start a node on the files that root
// created.
func inheritOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	parent := info.Sys().(*syscall.Stat_t)
	if parent.Uid == 0 {
		return nil
	}
	return os.Lchown(path, int(parent.Uid), int(parent.Gid))
}
