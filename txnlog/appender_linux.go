package txnlog

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	directBlock    = 4 << 10
	maxDirectWrite = 4 << 20
)

// A directAppender goes past the page cache. A log is seldom read, so caching it would cost
// time and crowd out the host program's files. A write that is not of whole blocks goes
// through the cache.
type directAppender struct {
	file     osFile
	direct   *os.File
	queue    *ioQueue // if not nil, each write to direct goes through it and is durable
	unsynced bool
	buffer   []byte // aligned in memory, as direct I/O demands
}

// newAppender uses direct I/O where the file system states that it has it. A caller that
// will sync each write passes a queue.
func newAppender(f File, queue *ioQueue) appender {
	file, real := f.(osFile)
	var stat unix.Statx_t
	if !real || unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat) != nil ||
		stat.Mask&unix.STATX_DIOALIGN == 0 || stat.Dio_offset_align == 0 || max(stat.Dio_offset_align, stat.Dio_mem_align) > directBlock {
		return plainAppender{f}
	}
	a, flags := &directAppender{file: file}, os.O_WRONLY|unix.O_DIRECT
	if queue != nil && queue.ready() {
		a.queue, a.buffer, flags = queue, queue.buffer, flags|unix.O_DSYNC
	}
	var err error
	a.direct, err = os.OpenFile(file.Name(), flags, 0)
	if err != nil {
		return plainAppender{f} // a lack of descriptors must not end the log
	}
	return a
}

func (a *directAppender) Close() error {
	if a.queue != nil {
		a.queue.buffer = a.buffer
	}
	return a.direct.Close()
}

func (a *directAppender) Sync() error {
	if !a.unsynced {
		return nil
	}
	a.unsynced = false
	return a.file.Sync()
}

func (a *directAppender) writeBlocks(p []byte, offset int64) (int, error) {
	if a.queue != nil {
		return a.queue.writeAt(a.direct, p, offset)
	}
	a.unsynced = true
	return a.direct.WriteAt(p, offset)
}

func (a *directAppender) WriteAt(p []byte, offset int64) (int, error) {
	if offset%directBlock != 0 || len(p)%directBlock != 0 {
		a.unsynced = true
		return a.file.WriteAt(p, offset)
	}
	a.reserve(min(len(p), maxDirectWrite))
	written := 0
	for written < len(p) {
		size := copy(a.buffer, p[written:])
		n, err := a.writeBlocks(a.buffer[:size], offset+int64(written))
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// reserve makes the buffer at least size bytes long, in whole blocks.
func (a *directAppender) reserve(size int) {
	if len(a.buffer) >= size {
		return
	}
	size = min(size+size/4, maxDirectWrite) / directBlock * directBlock
	room := make([]byte, size+directBlock)
	start := int(-uintptr(unsafe.Pointer(&room[0])) % directBlock)
	a.buffer = room[start : start+size]
}
