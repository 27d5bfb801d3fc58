package memlimit

import "golang.org/x/sys/unix"

func systemLimit() (int64, error) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return int64(bytes), err
}
