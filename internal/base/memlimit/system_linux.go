package memlimit

import (
	"os"

	"golang.org/x/sys/unix"
)

func systemLimit() (int64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, err
	}
	return lowerToCgroup(os.DirFS("/"), int64(info.Totalram)*int64(info.Unit))
}
