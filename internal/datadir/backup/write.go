// Package backup moves a whole state out of an ensemble: into a backup and back, and out
// of the directory of a node that is not running. docs/formats.md has the format.
//
// A state is returned only once every checksum and its digest hold. Nothing here writes
// to a data directory: that is package newdir's job.
package backup

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/zooid/zooid/internal/base/chunk"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// Magic is the first bytes of a backup.
const Magic = "ZBAK"

const (
	formatVersion = 1
	prefixSize    = len(Magic) + 2 // with the version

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
	image := p.Store().Image()
	zxid := txnlog.Zxid(image.Zxid)
	return Source{Header{r.ClusterID(), zxid, image.Digest, time.Now().UnixMilli(), max(r.Status().Epoch, zxid.Epoch())}, image}
}

// Write streams the backup, a chunk to each write.
func (s Source) Write(w io.Writer) error {
	prefix := binary.LittleEndian.AppendUint16([]byte(Magic), formatVersion)
	if _, err := w.Write(prefix); err != nil {
		return err
	}
	chunks := chunk.NewWriter(w, chunk.Checksum(0, prefix))
	if err := binary.Write(chunks, binary.LittleEndian, s.Header); err != nil {
		return err
	}
	if err := chunks.Flush(); err != nil { // the header has a chunk of its own
		return err
	}
	if _, err := s.state.WriteTo(chunks); err != nil {
		return err
	}
	return chunks.Close()
}
