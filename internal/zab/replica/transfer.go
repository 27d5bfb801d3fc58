package replica

import (
	"errors"
	"fmt"
	"io"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// fetchChunk reads the next chunk of a snapshot that is being sent to a peer. It opens the snapshot for the first
// chunk.
func (r *Replica) fetchChunk(f core.Fetch) (Finish, error) {
	if f.Kind == core.OpenSnapshot {
		file, err := r.log.OpenSnapshot(f.Upto)
		if err != nil {
			return nil, err
		}
		r.outgoing[f.Reader] = file
	}
	file := r.outgoing[f.Reader]
	// The extra byte lets the first read reach the end of a snapshot that fits in one chunk.
	data := make([]byte, min(int64(r.cfg.Core.Limits.BatchBytes), file.Size()+1))
	n, err := io.ReadFull(file, data)
	last := err == io.EOF || err == io.ErrUnexpectedEOF // not errors.Is: a wrapped EOF reports damage
	if last {
		err = nil
	}
	return func() error {
		r.core.FetchedChunk(f, data[:n], last)
		return nil
	}, err
}

func (r *Replica) closeOutgoing(reader core.Reader) {
	if file := r.outgoing[reader]; file != nil {
		_ = file.Close() // closing a file that was only read cannot lose data
		delete(r.outgoing, reader)
	}
}

// hasChunk reports whether there is a chunk to store now. After a snapshot has not fitted on the disk, the chunks of
// the next attempt wait. The caller holds mu.
func (r *Replica) hasChunk() bool { return r.core.HasChunk() && r.space.snapshotPause == 0 }

// chunkTask stores one chunk of a snapshot that a peer is sending. After the last chunk of a repair, it purges the
// damaged files that the snapshot replaces.
func (r *Replica) chunkTask(chunk core.Chunk) func() Finish {
	return func() Finish {
		err := r.storeChunk(chunk)
		if errors.Is(err, txnlog.ErrDiskFull) {
			r.abortIncoming()
			return r.abandonSnapshot(err, func() { r.core.ChunkFailed(chunk, "its disk has no room for the snapshot") })
		}
		if err != nil {
			return failed(fmt.Errorf("storing a peer's snapshot %v: %w", chunk.Zxid, err))
		}
		var base txnlog.Zxid
		if chunk.Last && chunk.Repair {
			if base, err = r.purge(snapshotsKept, core.NoPin); err != nil {
				return failed(err)
			}
		}
		return func() error {
			r.core.ChunkDone(chunk)
			if chunk.Last {
				r.core.Compacted(chunk.Zxid, base)
				r.reportDamage()
			}
			return nil
		}
	}
}

// storeChunk writes a chunk, and completes the snapshot after the last one. A snapshot that the leader sends to
// synchronise this node replaces the node's history, while a snapshot from a repair is added to that history.
func (r *Replica) storeChunk(chunk core.Chunk) (err error) {
	if chunk.Abort {
		r.abortIncoming()
		return nil
	}
	if chunk.First {
		r.abortIncoming()
		if r.incoming, err = r.log.CreateSnapshot(chunk.Zxid); err != nil {
			return err
		}
	}
	if _, err := r.incoming.Write(chunk.Data); err != nil || !chunk.Last {
		return err
	}
	defer r.abortIncoming()
	if chunk.Repair {
		return r.incoming.Commit()
	}
	return r.incoming.Install()
}

// abortIncoming discards the incoming snapshot, unless it has been completed.
func (r *Replica) abortIncoming() {
	if r.incoming != nil {
		r.incoming.Abort()
		r.incoming = nil
	}
}
