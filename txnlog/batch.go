package txnlog

import (
	"bytes"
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

// A cursor reads and verifies the batches of a segment, in order.
type cursor struct {
	file    File
	path    string
	segment extent
	position
	limit     int64 // nothing is read beyond it
	readAhead int64
	// reuse allows reading over the Data of records returned earlier.
	reuse bool

	buffer  []byte
	unread  []byte // the part of buffer from offset on
	records []Record
}

// peek returns the next n bytes.
func (c *cursor) peek(n int64) (batch, error) {
	if n > int64(len(c.unread)) && n <= min(c.limit-c.offset, maxBatchSize) {
		size := min(max(n, c.readAhead), c.limit-c.offset)
		if size > int64(len(c.buffer)) {
			c.buffer = make([]byte, size)
		}
		// Falling short of size is no fault: Truncate may have trimmed the file.
		got, err := readUpTo(c.file, c.buffer[:size], c.offset)
		if err != nil {
			return nil, err
		}
		c.unread = c.buffer[:got]
	}
	if n > int64(len(c.unread)) {
		return nil, damaged(c.path, c.offset, "the batch after %v is cut short", c.after)
	}
	return c.unread[:n], nil
}

// peekBatch returns the next batch if its checksums hold.
func (c *cursor) peekBatch() (batch, error) {
	b, err := c.peek(batchHeaderSize)
	if err != nil {
		return nil, err
	}
	if b.salted(c.segment) && b.signed(c.segment, c.offset) {
		if b, err = c.peek(b.size()); err != nil {
			return nil, err
		}
		if binary.LittleEndian.Uint32(b[batchChecksum:]) == checksum(0, b[batchHeaderSize:]) {
			return b, nil
		}
	}
	return nil, damaged(c.path, c.offset, "the batch after %v fails its checksum", c.after)
}

// consume moves past b, which came from peekBatch. The slice that it returns
// is valid until the next call.
func (c *cursor) consume(b batch) ([]Record, error) {
	room := c.segment.padded(b.size())
	switch {
	case c.reuse:
	case room > 2*b.size():
		b = bytes.Clone(b) // or else the records would keep all the padding in memory
	default:
		c.buffer = nil // it belongs to the records now
	}
	records, err := ParseRecords(c.records[:0], b[batchHeaderSize:])
	if err != nil || len(records) == 0 || b.previous() != c.after || firstGap(c.after, records) >= 0 || b.committed() > records[len(records)-1].Zxid {
		return nil, damaged(c.path, c.offset, "the batch does not continue the log after %v", c.after)
	}
	c.records = records
	c.unread = c.unread[min(room, int64(len(c.unread))):]
	c.position = position{c.offset + room, records[len(records)-1].Zxid}
	return records, nil
}

func (c *cursor) next() ([]Record, error) {
	b, err := c.peekBatch()
	if err != nil {
		return nil, err
	}
	return c.consume(b)
}

// findHeader reports whether a valid batch header lies in [from, to).
func (c *cursor) findHeader(from, to int64) (bool, error) {
	salt := binary.LittleEndian.AppendUint64(nil, c.segment.Salt)
	// Windows overlap, so that each header is whole in one of them.
	window := make([]byte, min(scanWindow, max(to-from, 0))+batchHeaderSize)
	for ; from < to; from += scanWindow {
		n, err := readUpTo(c.file, window, from)
		if err != nil {
			return false, err
		}
		for at := 0; ; at++ {
			i := bytes.Index(window[at:n], salt)
			if at += i; i < 0 || at+batchHeaderSize > n {
				break
			}
			if batch(window[at:]).signed(c.segment, from+int64(at)) {
				return true, nil
			}
		}
	}
	return false, nil
}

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
