package backup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zooid/zooid/internal/server/state"
)

// ErrDamaged is wrapped by the error for a backup that is cut short or corrupt.
var ErrDamaged = errors.New("the backup is damaged")

// Read loads a backup, which must be all that r holds.
func Read(r io.Reader) (h Header, m *state.Machine, err error) {
	chunks := &chunkReader{in: r}
	if err := chunks.readPrefix(); err != nil {
		return h, nil, err
	}
	if err := binary.Read(chunks, binary.LittleEndian, &h); err != nil {
		return h, nil, err
	}
	if m, err = state.Load(chunks); err == nil {
		_, err = io.Copy(io.Discard, chunks)
	}
	switch {
	case chunks.err != nil && !errors.Is(chunks.err, io.EOF):
		return h, nil, chunks.err // without what the loaders made of it
	case err != nil:
		return h, nil, fmt.Errorf("reading the backup's state: %w", err)
	case m.Digest() != h.Digest || m.Zxid != int64(h.Zxid):
		return h, nil, fmt.Errorf("%w: its state does not have the digest and zxid of its header", ErrDamaged)
	}
	return h, m, nil
}

// A chunkReader returns only verified bytes, and io.EOF only at a verified end.
type chunkReader struct {
	in     io.Reader
	offset int64 // of the next chunk
	sum    uint32
	buffer []byte
	unread []byte
	err    error
}

func (r *chunkReader) damaged(reason string) error {
	return fmt.Errorf("%w at offset %d: %s", ErrDamaged, r.offset, reason)
}

// fill adds n bytes to the buffer.
func (r *chunkReader) fill(n int) error {
	have := len(r.buffer)
	r.buffer = slices.Grow(r.buffer, n)[:have+n]
	_, err := io.ReadFull(r.in, r.buffer[have:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.damaged("it is cut short")
	}
	return err
}

// readPrefix believes the version only once the first chunk has vouched for it, so that
// a flipped bit cannot pass for a newer format.
func (r *chunkReader) readPrefix() error {
	if err := r.fill(prefixSize); err != nil {
		return err
	}
	if string(r.buffer[:len(Magic)]) != Magic {
		return r.damaged("it does not begin as a zooid backup does")
	}
	version := binary.LittleEndian.Uint16(r.buffer[len(Magic):])
	r.sum, r.offset = checksum(0, r.buffer), int64(prefixSize)
	if r.err = r.readChunk(); r.err == nil && version != formatVersion {
		return fmt.Errorf("the backup has format version %d, and this program reads only %d", version, formatVersion)
	}
	return r.err
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.err = r.readChunk()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

func (r *chunkReader) readChunk() error {
	r.buffer = r.buffer[:0]
	if err := r.fill(wordSize); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(r.buffer)
	if length > maxChunkSize {
		return r.damaged(fmt.Sprintf("a chunk claims %d bytes", length))
	}
	if err := r.fill(int(length) + wordSize); err != nil {
		return err
	}
	end := wordSize + length
	if r.sum = checksum(r.sum, r.buffer[:end]); r.sum != binary.LittleEndian.Uint32(r.buffer[end:]) {
		return r.damaged("a chunk fails its checksum")
	}
	if r.unread, r.offset = r.buffer[wordSize:end], r.offset+int64(len(r.buffer)); length > 0 {
		return nil
	}
	if _, err := io.ReadFull(r.in, r.buffer[:1]); err != nil {
		return err
	}
	return r.damaged("bytes follow its end")
}
