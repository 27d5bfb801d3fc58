package txnlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
)

// A cursor reads and verifies the batches of a segment, in order.
type cursor struct {
	file    File // nil if it is missing
	path    string
	segment extent
	position
	// Nothing is read beyond limit, unless a bad batch makes it move to end.
	limit, end int64
	readAhead  int64
	// reuse allows reading over the Data of records returned earlier.
	reuse bool

	buffer  []byte
	unread  []byte // the part of buffer from offset on
	records []Record
	flaws   []flaw // those that it has moved past
}

// withFile calls use while c has its file. If that is missing, c goes back to the
// start of the segment, all of which is then a gap.
func (d directory) withFile(c *cursor, use func() error) error {
	f, err := d.fs.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		c.seek(position{c.segment.firstBatch(), c.segment.After})
		return use()
	}
	if err != nil {
		return err
	}
	c.file = f
	return closeAfter(f, use())
}

func (c *cursor) seek(p position) {
	c.position = p
	c.unread = nil
}

// peek returns the next n bytes.
func (c *cursor) peek(n int64) (batch, error) {
	if c.file == nil {
		return nil, missingFile(c.path)
	}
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

// advance returns the records of the next batch. If that is bad, it moves on to the
// next good one or to the segment's end, and returns the flaw in between.
func (c *cursor) advance() ([]Record, *flaw, error) {
	records, err := c.next()
	if asDamage(err) != nil {
		// The page cache may have read ahead of a write that went past it.
		dropCache(c.file)
		c.seek(c.position)
		records, err = c.next()
	}
	cause := asDamage(err)
	if cause == nil {
		return records, nil, err
	}
	after := c.after
	if err := c.skipBadBatches(); err != nil {
		return nil, nil, err
	}
	f := flaw{Gap: Gap{after, c.after}, cause: cause}
	c.flaws = append(c.flaws, f)
	return nil, &f, nil
}

// skipBadBatches learns where a gap ends from the header of the batch after it.
func (c *cursor) skipBadBatches() error {
	c.limit = c.end
	later := func(previous Zxid) bool { return c.after < previous && previous < c.segment.Last }
	for {
		p, found, err := c.findHeader(c.offset, c.end, later)
		if err != nil {
			return err
		}
		if !found {
			c.seek(position{c.segment.End, c.segment.Last})
			return nil
		}
		c.seek(p)
		if _, err := c.peekBatch(); asDamage(err) == nil {
			return err
		}
	}
}

func anyZxid(Zxid) bool { return true }

// findHeader returns the first valid batch header in [from, to) whose previous zxid is wanted.
func (c *cursor) findHeader(from, to int64, wanted func(previous Zxid) bool) (position, bool, error) {
	if c.file == nil {
		return position{}, false, nil
	}
	salt := binary.LittleEndian.AppendUint64(nil, c.segment.Salt)
	// Windows overlap, so that each header is whole in one of them.
	window := make([]byte, min(scanWindow, max(to-from, 0))+batchHeaderSize)
	for ; from < to; from += scanWindow {
		n, err := readUpTo(c.file, window, from)
		if err != nil {
			return position{}, false, err
		}
		for at := 0; ; at++ {
			i := bytes.Index(window[at:n], salt)
			at += i
			if i < 0 || at+batchHeaderSize > n {
				break
			}
			b := batch(window[at:])
			offset := from + int64(at)
			if b.signed(c.segment, offset) && wanted(b.previous()) {
				return position{offset, b.previous()}, true, nil
			}
		}
	}
	return position{}, false, nil
}

// torn reports whether the bad batch under c was begun, rather than being unused space.
func (c *cursor) torn() bool {
	b := batch(c.unread)
	return len(b) >= batchHeaderSize && (b.salted(c.segment) || b.signed(c.segment, c.offset))
}

// checkHeaders notes a flaw if any copy of the segment's header is bad.
func (c *cursor) checkHeaders() error {
	if c.file == nil {
		c.flaws = append(c.flaws, headerFlaw(c.segment, missingFile(c.path)))
		return nil
	}
	offsets := []int64{0}
	if c.segment.BlockSize != 0 {
		offsets = append(offsets, headerSpan(c.segment.BlockSize))
	}
	for _, offset := range offsets {
		h, err := readSegmentHeaderAt(c.file, c.path, offset)
		if err == nil && !h.describes(c.segment) {
			err = foreignHeader(c.path, offset)
		}
		if cause := asDamage(err); cause != nil {
			c.flaws = append(c.flaws, headerFlaw(c.segment, cause))
		} else if err != nil {
			return err
		}
	}
	return nil
}
