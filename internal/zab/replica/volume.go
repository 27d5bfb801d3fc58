package replica

import (
	"sync/atomic"
)

const (
	// A snapshot is due once the log has grown by logPerSnapshot times the size of the last snapshot, and by at least
	// minLogVolume bytes. This bounds both the share of disk writes that goes to snapshots and the amount of log to
	// replay at a restart.
	logPerSnapshot = 4
	minLogVolume   = 32 << 20
)

// volume measures how much the log has grown since the last snapshot, to decide when the next one is due.
type volume struct {
	records, bytes int64 // applied since the last snapshot
	// writtenBefore is the log's count of written bytes at the last snapshot. That count includes padding: each batch
	// is padded to a block, so small batches take far more space than their records.
	writtenBefore int64
	snapshotBytes atomic.Int64 // size of the last snapshot; the store worker sets it too
}

// add counts one applied record whose data has the given size.
func (v *volume) add(size int) {
	const framing = 32 // approximate overhead of a record in the log
	v.records++
	v.bytes += int64(size) + framing
}

// size returns the growth of the log in bytes, given the log's count of written bytes. That count starts at zero when
// the process starts, and so misses the log from before a restart. The size of the applied records includes that part,
// and is used if it is larger.
func (v *volume) size(written int64) int64 { return max(v.bytes, written-v.writtenBefore) }

// restart begins a new measurement, after a snapshot has been taken or restored.
func (v *volume) restart(written int64) {
	v.records, v.bytes = 0, 0
	v.writtenBefore = written
}

// snapshotDue reports whether the log has grown enough for a snapshot. If the parameter every is positive, it is the
// threshold in records. Otherwise the threshold is in bytes, and differs slightly by node id so that a majority rarely
// takes snapshots at the same time.
func (v *volume) snapshotDue(every, id int, written int64) bool {
	if every > 0 {
		return v.records >= int64(every)
	}
	due := max(minLogVolume, logPerSnapshot*v.snapshotBytes.Load())
	return v.size(written) >= due+due/32*int64(id%8)
}
