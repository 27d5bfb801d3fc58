package memlimit

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// lowerToCgroup returns the lowest of limit and the memory limits of the process's cgroup and its ancestors. root is
// the root of the file system.
//
// Inside a container, the process's own cgroup may be mounted at the top although its path is longer. The search
// finds it there, because it skips the directories that do not exist.
func lowerToCgroup(root fs.FS, limit int64) (int64, error) {
	groups, err := readIfPresent(root, "proc/self/cgroup")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(groups) {
		for _, file := range limitFiles(strings.TrimSpace(line)) {
			text, err := readIfPresent(root, file)
			if err != nil {
				return 0, err
			}
			bytes, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			if err == nil && bytes > 0 { // the file holds "max" if there is no limit
				limit = min(limit, bytes)
			}
		}
	}
	return limit, nil
}

// limitFiles returns the files that may hold a memory limit, given a line of /proc/self/cgroup. Such a line has the
// form "id:controllers:path", and in version 2 of cgroups it names no controllers.
func limitFiles(line string) (files []string) {
	fields := strings.SplitN(line, ":", 3)
	if len(fields) < 3 {
		return nil
	}
	mount, names := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
	if slices.Contains(strings.Split(fields[1], ","), "memory") {
		mount, names = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
	} else if fields[1] != "" {
		return nil
	}
	for dir := path.Clean("/" + fields[2]); ; dir = path.Dir(dir) {
		for _, name := range names {
			files = append(files, path.Join(mount, dir, name))
		}
		if dir == "/" {
			return files
		}
	}
}

// readIfPresent returns the content of a file, or "" if it is missing or hidden from this process.
func readIfPresent(root fs.FS, name string) (string, error) {
	content, err := fs.ReadFile(root, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return string(content), err
}
