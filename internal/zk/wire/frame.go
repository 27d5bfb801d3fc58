// Package wire is ZooKeeper's client protocol, for both ends: frames, the handshake,
// requests, replies, events and error codes.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrFrameSize means that a frame's length is negative or over the limit.
var ErrFrameSize = errors.New("bad frame length")

const (
	lengthSize = 4
	// A reader's buffer starts small, for the sake of idle connections, and grows
	// for as long as reads fill it.
	minBuffer, maxIdleBuffer = 512, 64 << 10
)

// BeginFrame leaves room for a length. The caller notes len(dst) first, for EndFrame.
func BeginFrame(dst []byte) []byte { return append(dst, 0, 0, 0, 0) }

// EndFrame fills in the length of the frame that began at start.
func EndFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize))
	return dst
}

// A FrameReader takes frames off a stream.
type FrameReader struct {
	In    io.Reader
	Limit int

	buf    []byte // buf[taken:] has been read and not handed out
	taken  int
	filled bool // the last read took all the room
}

// Peek returns the next n bytes, and leaves them there.
func (r *FrameReader) Peek(n int) ([]byte, error) {
	for len(r.buf)-r.taken < n {
		r.makeRoom(n)
		got, err := r.In.Read(r.buf[len(r.buf):cap(r.buf)])
		r.buf = r.buf[:len(r.buf)+got]
		r.filled = len(r.buf) == cap(r.buf)
		if got == 0 && err != nil {
			return nil, err
		}
	}
	return r.buf[r.taken : r.taken+n], nil
}

// makeRoom at most doubles the buffer, so a length is believed only as its bytes come.
func (r *FrameReader) makeRoom(want int) {
	rest, size := r.buf[r.taken:], cap(r.buf)
	switch {
	case size > maxIdleBuffer && want <= maxIdleBuffer && len(rest) < maxIdleBuffer:
		size = maxIdleBuffer
	case size == 0 || r.filled && (size < maxIdleBuffer || size < want):
		size = max(minBuffer, min(2*size, max(want, maxIdleBuffer)))
	case r.taken == 0:
		return
	default:
		r.buf, r.taken = r.buf[:copy(r.buf, rest)], 0
		return
	}
	r.buf, r.taken = append(make([]byte, 0, size), rest...), 0
}

// Next returns the next frame's body, which is valid until the next call.
func (r *FrameReader) Next() ([]byte, error) {
	prefix, err := r.Peek(lengthSize)
	if err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	if size < 0 || size > r.Limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrFrameSize, size, r.Limit)
	}
	frame, err := r.Peek(lengthSize + size)
	if err != nil {
		return nil, err
	}
	r.taken += len(frame)
	return slices.Clip(frame[lengthSize:]), nil
}
