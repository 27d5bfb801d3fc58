// Package backup moves a whole state out of an ensemble: into a backup and back, and out
// of the directory of a node that is not running. docs/formats.md has the format.
//
// A state is returned only once every checksum and its digest hold. Nothing here writes
// to a data directory: that is package newdir's job.
package backup

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"time"

	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// Magic is the first bytes of a backup.
const Magic = "ZBAK"

const (
	formatVersion = 1
	prefixSize    = len(Magic) + 2 // with the version
	wordSize      = 4              // of a length or a checksum
	maxChunkSize  = 256 << 10
)

// A Header says what a backup is of. Its fields are stored in order.
type Header struct {
	Cluster uint64
	Zxid    txnlog.Zxid
	Digest  uint64
	// Time is the node's wall clock, in milliseconds since 1970.
	Time int64
	// Epoch is the node's, which is above that of Zxid if nothing has been written in it.
	Epoch uint32
}

// A Source is a frozen state. It holds no lock.
type Source struct {
	Header
	state io.WriterTo
}

// Freeze returns the state that a node has now.
func Freeze(p *pipeline.Pipeline, r *zab.Replicator) Source {
	image := p.Image()
	zxid := txnlog.Zxid(image.Zxid)
	return Source{Header{r.ClusterID(), zxid, image.Digest, time.Now().UnixMilli(), max(r.Status().Epoch, zxid.Epoch())}, image}
}

// Write streams the backup, a chunk to each write.
func (s Source) Write(w io.Writer) error {
	prefix := binary.LittleEndian.AppendUint16([]byte(Magic), formatVersion)
	if _, err := w.Write(prefix); err != nil {
		return err
	}
	chunks := &chunkWriter{out: w, sum: checksum(0, prefix), chunk: make([]byte, wordSize)}
	if err := binary.Write(chunks, binary.LittleEndian, s.Header); err != nil {
		return err
	}
	if err := chunks.flush(); err != nil {
		return err
	}
	if _, err := s.state.WriteTo(chunks); err != nil {
		return err
	}
	if len(chunks.chunk) > wordSize {
		if err := chunks.flush(); err != nil {
			return err
		}
	}
	return chunks.flush() // the empty chunk that marks the end
}

func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}

type chunkWriter struct {
	out   io.Writer
	sum   uint32
	chunk []byte // room for the length, and the data so far
}

func (w *chunkWriter) Write(p []byte) (written int, err error) {
	for err == nil && written < len(p) {
		n := min(len(p)-written, wordSize+maxChunkSize-len(w.chunk))
		w.chunk, written = append(w.chunk, p[written:written+n]...), written+n
		if len(w.chunk) == wordSize+maxChunkSize {
			err = w.flush()
		}
	}
	return written, err
}

func (w *chunkWriter) flush() error {
	binary.LittleEndian.PutUint32(w.chunk, uint32(len(w.chunk)-wordSize))
	w.sum = checksum(w.sum, w.chunk)
	whole := binary.LittleEndian.AppendUint32(w.chunk, w.sum)
	w.chunk = whole[:wordSize]
	_, err := w.out.Write(whole)
	return err
}
