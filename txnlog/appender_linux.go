package txnlog

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// directBlock is the alignment of the offset, length and memory address of every direct write.
	directBlock    = 4 << 10
	maxDirectWrite = 4 << 20
)

// A directAppender writes with O_DIRECT, which bypasses the page cache. A log is seldom read, so
// caching it would cost time and evict the host program's files. A write that is not aligned to
// directBlock goes through the cache.
type directAppender struct {
	file   osFile
	direct *os.File // the same file, opened with O_DIRECT
	buffer *alignedBuffer
}

// newAppender returns a directAppender if the file system reports that it supports direct I/O,
// and a plainAppender otherwise. Successive appenders may share one buffer.
func newAppender(f File, buffer *alignedBuffer) appender {
	file, isOSFile := f.(osFile)
	if !isOSFile || !supportsDirectIO(file) {
		return plainAppender{f}
	}
	direct, err := os.OpenFile(file.Name(), os.O_WRONLY|unix.O_DIRECT, 0)
	if err != nil {
		return plainAppender{f} // running out of file descriptors must not fail the log
	}
	return &directAppender{file: file, direct: direct, buffer: buffer}
}

// supportsDirectIO reports whether f accepts direct writes that are aligned to directBlock.
func supportsDirectIO(f osFile) bool {
	var stat unix.Statx_t
	if err := unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat); err != nil {
		return false
	}
	supported := stat.Mask&unix.STATX_DIOALIGN != 0 && stat.Dio_offset_align != 0
	return supported && max(stat.Dio_offset_align, stat.Dio_mem_align) <= directBlock
}

func (a *directAppender) Close() error { return a.direct.Close() }

func (a *directAppender) WriteAt(p []byte, offset int64) (int, error) {
	if offset%directBlock != 0 || len(p)%directBlock != 0 {
		return a.file.WriteAt(p, offset)
	}
	buffer := a.buffer.atLeast(min(len(p), maxDirectWrite))
	written := 0
	for written < len(p) {
		size := copy(buffer, p[written:])
		n, err := a.direct.WriteAt(buffer[:size], offset+int64(written))
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// An alignedBuffer is memory whose address and length are multiples of directBlock, as direct
// I/O requires. The zero value is ready for use.
type alignedBuffer struct{ bytes []byte }

// atLeast returns the buffer, after growing it to size bytes or more. The size must be a multiple
// of directBlock and at most maxDirectWrite.
func (b *alignedBuffer) atLeast(size int) []byte {
	if len(b.bytes) < size {
		size = min(size+size/4, maxDirectWrite) / directBlock * directBlock
		unaligned := make([]byte, size+directBlock)
		start := int(-uintptr(unsafe.Pointer(&unaligned[0])) % directBlock)
		b.bytes = unaligned[start : start+size]
	}
	return b.bytes
}
