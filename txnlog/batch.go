package txnlog

import (
	"encoding/binary"
	"math"
)

// The layout of a batch's header: the offset of each field after the salt, and the total size.
const (
	batchLength         = 8
	batchPrevious       = 12
	batchCommitted      = 20
	batchChecksum       = 28
	batchHeaderChecksum = 32
	batchHeaderSize     = 36

	maxBatchSize = math.MaxInt32 - maxBlockSize
)

// A batch is the encoded form of one Append, or only its header. The package comment gives the layout.
type batch []byte

// encodeBatch encodes a batch into buf. The salt and the header checksum are left for bindTo to fill in.
func encodeBatch(buf []byte, previous, committed Zxid, records []Record) batch {
	var header [batchHeaderSize]byte
	b := AppendRecords(append(buf[:0], header[:]...), records)
	binary.LittleEndian.PutUint32(b[batchLength:], uint32(len(b)-batchHeaderSize))
	binary.LittleEndian.PutUint64(b[batchPrevious:], uint64(previous))
	binary.LittleEndian.PutUint64(b[batchCommitted:], uint64(committed))
	binary.LittleEndian.PutUint32(b[batchChecksum:], checksum(0, b[batchHeaderSize:]))
	return b
}

// pad adds zeros up to the end of a block.
func (b batch) pad(blockSize uint32) batch {
	size := int64(len(b))
	return append(b, make([]byte, roundUp(size, int64(blockSize))-size)...)
}

// bindTo sets the salt and the header checksum, which make b valid at the end of segment e and nowhere else.
func (b batch) bindTo(e extent) {
	binary.LittleEndian.PutUint64(b, e.Salt)
	binary.LittleEndian.PutUint32(b[batchHeaderChecksum:], b.headerChecksum(e, e.End))
}

// headerChecksum returns the checksum that b's header must have at the given offset of segment e. It uses
// e's salt and not the copy in b, so that a header can still be recognised when only its salt is corrupt.
func (b batch) headerChecksum(e extent, offset int64) uint32 {
	seed := uint32(e.Salt>>32) ^ uint32(e.Number) ^ uint32(offset)
	return checksum(seed, b[batchLength:batchHeaderChecksum])
}

func (b batch) hasSalt(e extent) bool { return binary.LittleEndian.Uint64(b) == e.Salt }

func (b batch) hasHeaderChecksum(e extent, offset int64) bool {
	return binary.LittleEndian.Uint32(b[batchHeaderChecksum:]) == b.headerChecksum(e, offset)
}

// size returns the length of the header and the records, without padding.
func (b batch) size() int64 {
	return batchHeaderSize + int64(binary.LittleEndian.Uint32(b[batchLength:]))
}

func (b batch) previous() Zxid  { return Zxid(binary.LittleEndian.Uint64(b[batchPrevious:])) }
func (b batch) committed() Zxid { return Zxid(binary.LittleEndian.Uint64(b[batchCommitted:])) }

// firstGap returns the index of the first record that does not follow its predecessor (see [Zxid.Follows]), or -1.
// The first argument is the zxid before records[0].
func firstGap(previous Zxid, records []Record) int {
	for i := range records {
		if !records[i].Zxid.Follows(previous) {
			return i
		}
		previous = records[i].Zxid
	}
	return -1
}
