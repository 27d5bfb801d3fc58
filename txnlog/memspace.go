package txnlog

import (
	"errors"
	"path/filepath"
)

// SetCapacity limits the space that the files may take together. A write that needs more stores what fits, and fails
// with ENOSPC. A capacity below [MemFS.Used] is allowed, and acts as if another program had filled the disk. Zero
// means no limit. The results of AfterCrash and Copy have the same capacity.
func (m *MemFS) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// Used returns the space that the files take. A file takes space up to the last byte that was written or
// preallocated.
func (m *MemFS) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

func (m *MemFS) used() (total int64) {
	for _, file := range m.files {
		total += file.allocated
	}
	return total
}

func (m *MemFS) free() int64 { return max(m.capacity-m.used(), 0) }

// reachable returns how far towards the offset end there is space to write a file. The caller holds mu.
func (m *MemFS) reachable(file *inode, end int64) int64 {
	if m.capacity == 0 {
		return end
	}
	return min(end, file.allocated+m.free())
}

// Usage implements [Meter]. It is supported only while the file system has a capacity.
func (m *MemFS) Usage(dir string) (Usage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.capacity == 0 {
		return Usage{}, errors.ErrUnsupported
	}
	usage := Usage{Free: m.free(), Files: map[string]int64{}}
	for path, file := range m.files {
		if filepath.Dir(path) == filepath.Clean(dir) {
			usage.Files[filepath.Base(path)] = file.allocated
		}
	}
	return usage, nil
}
