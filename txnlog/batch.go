package txnlog

import (
	"encoding/binary"
	"math"
)

// The offsets of the fields of a batch's header.
const (
	batchLength         = 8
	batchPrevious       = 12
	batchCommitted      = 20
	batchChecksum       = 28
	batchHeaderChecksum = 32
	batchHeaderSize     = 36

	maxBatchSize = math.MaxInt32 - maxBlockSize
)

// A batch is the bytes of one Append, or just their header.
type batch []byte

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

// sign makes b valid at the end of segment e, and nowhere else.
func (b batch) sign(e extent) {
	binary.LittleEndian.PutUint64(b, e.Salt)
	binary.LittleEndian.PutUint32(b[batchHeaderChecksum:], b.signature(e, e.End))
}

// signature takes the salt from e, so that it can vouch for a header whose own
// copy of the salt is spoilt.
func (b batch) signature(e extent, offset int64) uint32 {
	seed := uint32(e.Salt>>32) ^ uint32(e.Number) ^ uint32(offset)
	return checksum(seed, b[batchLength:batchHeaderChecksum])
}

func (b batch) salted(e extent) bool { return binary.LittleEndian.Uint64(b) == e.Salt }

func (b batch) signed(e extent, offset int64) bool {
	return binary.LittleEndian.Uint32(b[batchHeaderChecksum:]) == b.signature(e, offset)
}

func (b batch) size() int64 {
	return batchHeaderSize + int64(binary.LittleEndian.Uint32(b[batchLength:]))
}

func (b batch) previous() Zxid  { return Zxid(binary.LittleEndian.Uint64(b[batchPrevious:])) }
func (b batch) committed() Zxid { return Zxid(binary.LittleEndian.Uint64(b[batchCommitted:])) }

// firstGap returns the index of the first record that does not follow the one
// before it, or -1.
func firstGap(previous Zxid, records []Record) int {
	for i := range records {
		if !records[i].Zxid.Follows(previous) {
			return i
		}
		previous = records[i].Zxid
	}
	return -1
}
