package chunk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Position is the start of a chunk. It holds all that a [Reader] needs to begin or resume there.
type Position struct {
	// Offset is the chunk's offset in the file, which errors report.
	Offset int64
	// Checksum is that of the previous chunk, or the writer's seed for the first chunk.
	Checksum uint32
}

// A DamageFunc builds the caller's error for a stream that is truncated or corrupt at offset.
type DamageFunc func(offset int64, reason string) error

// A Reader returns only bytes whose checksum it has verified. It returns [io.EOF] only after the empty chunk
// that ends a stream, and only if the input ends there too. After an error, every call returns the same error.
type Reader struct {
	in      io.Reader
	damaged DamageFunc
	next    Position
	buffer  []byte // the current chunk, as it is stored
	unread  []byte // the part of the current chunk's data that Read has not returned
	err     error
}

// NewReader returns a Reader that reads chunks from in. The input must already be positioned at start. The
// Reader returns the input's read errors unchanged.
func NewReader(in io.Reader, start Position, damaged DamageFunc) *Reader {
	return &Reader{in: in, damaged: damaged, next: start}
}

// Position returns the start of the first chunk that has not been verified.
func (r *Reader) Position() Position { return r.next }

// Err returns the error that ended the stream, which is [io.EOF] at a valid end, or nil if it has not ended.
func (r *Reader) Err() error { return r.err }

// Read implements [io.Reader].
func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.Next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Next discards the rest of the current chunk, and then reads and verifies the next chunk. Later calls to Read
// return that chunk's data.
func (r *Reader) Next() error {
	if r.err == nil {
		r.unread, r.err = r.readChunk()
	}
	return r.err
}

func (r *Reader) readChunk() (data []byte, err error) {
	r.buffer = r.buffer[:0]
	if err := r.fill(lengthSize); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint32(r.buffer)
	if length > MaxSize {
		return nil, r.damaged(r.next.Offset, fmt.Sprintf("a chunk claims %d bytes", length))
	}
	if err := r.fill(int(length) + checksumSize); err != nil {
		return nil, err
	}
	end := lengthSize + length
	checksum := Checksum(r.next.Checksum, r.buffer[:end])
	if checksum != binary.LittleEndian.Uint32(r.buffer[end:]) {
		return nil, r.damaged(r.next.Offset, "a chunk fails its checksum")
	}
	r.next = Position{Offset: r.next.Offset + int64(len(r.buffer)), Checksum: checksum}
	if length == 0 {
		return nil, r.checkEnd()
	}
	return r.buffer[lengthSize:end], nil
}

// fill appends the next n bytes of the input to the buffer.
func (r *Reader) fill(n int) error {
	have := len(r.buffer)
	r.buffer = slices.Grow(r.buffer, n)[:have+n]
	_, err := io.ReadFull(r.in, r.buffer[have:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.damaged(r.next.Offset, "it is cut short")
	}
	return err
}

// checkEnd returns io.EOF if the input has no more bytes.
func (r *Reader) checkEnd() error {
	if _, err := io.ReadFull(r.in, r.buffer[:1]); err != nil {
		return err
	}
	return r.damaged(r.next.Offset, "bytes follow its end")
}
