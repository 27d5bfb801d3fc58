package chunk

import (
	"encoding/binary"
	"io"
)

// A Writer divides the bytes written to it into chunks, and passes each chunk to the underlying writer in
// one call. It must not be used after an error.
type Writer struct {
	out      io.Writer
	checksum uint32 // the previous chunk's checksum, from which the next chunk's continues
	buffer   []byte // space for the length, followed by the data of the current chunk
}

// NewWriter starts a stream whose first checksum continues from seed.
func NewWriter(out io.Writer, seed uint32) *Writer {
	return &Writer{out: out, checksum: seed, buffer: make([]byte, lengthSize)}
}

// Write implements [io.Writer].
func (w *Writer) Write(p []byte) (written int, err error) {
	const full = lengthSize + MaxSize
	for err == nil && written < len(p) {
		n := min(len(p)-written, full-len(w.buffer))
		w.buffer = append(w.buffer, p[written:written+n]...)
		written += n
		if len(w.buffer) == full {
			err = w.writeChunk()
		}
	}
	return written, err
}

// Flush writes the buffered data, if there is any, as a chunk.
func (w *Writer) Flush() error {
	if len(w.buffer) == lengthSize {
		return nil
	}
	return w.writeChunk()
}

// Close flushes, and then writes the empty chunk that ends the stream. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.writeChunk()
}

func (w *Writer) writeChunk() error {
	binary.LittleEndian.PutUint32(w.buffer, uint32(len(w.buffer)-lengthSize))
	w.checksum = Checksum(w.checksum, w.buffer)
	encoded := binary.LittleEndian.AppendUint32(w.buffer, w.checksum)
	w.buffer = encoded[:lengthSize]
	_, err := w.out.Write(encoded)
	return err
}
