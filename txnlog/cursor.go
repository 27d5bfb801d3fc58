package txnlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
)

// A cursor reads and verifies the batches of a segment, in order.
type cursor struct {
	file    File // nil if the file is missing
	path    string
	segment extent
	position
	// limit is the offset beyond which the cursor reads nothing, and end is the offset at which the segment ends.
	// After a bad batch, the cursor sets limit = end in order to search for the next good batch.
	limit, end int64
	readAhead  int64 // how many bytes to read at once, if limit allows
	// reuse allows the cursor to overwrite the Data of records that it returned earlier.
	reuse bool

	buffer        []byte
	unread        []byte         // the part of the buffer that starts at c.offset
	records       []Record       // the records of the batch read last; nil until a batch has been read
	damagedRanges []damagedRange // the damage that the cursor has skipped
}

// withCursorFile opens c's file, calls the given function, and closes the file. If the file is missing, it moves c
// to the start of the segment and still calls the function, which then finds that the whole segment is a gap.
func (d directory) withCursorFile(c *cursor, use func() error) error {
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

// peek returns the next n bytes, without moving past them.
func (c *cursor) peek(n int64) (batch, error) {
	if c.file == nil {
		return nil, missingFile(c.path)
	}
	if n > int64(len(c.unread)) && n <= min(c.limit-c.offset, maxBatchSize) {
		size := min(max(n, c.readAhead), c.limit-c.offset)
		if size > int64(len(c.buffer)) {
			c.buffer = make([]byte, size)
		}
		// A short read is not yet damage: Truncate may have trimmed the part that is only read ahead.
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

// peekBatch returns the next batch if its checksums are correct.
func (c *cursor) peekBatch() (batch, error) {
	b, err := c.peek(batchHeaderSize)
	if err != nil {
		return nil, err
	}
	if b.hasSalt(c.segment) && b.hasHeaderChecksum(c.segment, c.offset) {
		if b, err = c.peek(b.size()); err != nil {
			return nil, err
		}
		if binary.LittleEndian.Uint32(b[batchChecksum:]) == checksum(0, b[batchHeaderSize:]) {
			return b, nil
		}
	}
	return nil, damaged(c.path, c.offset, "the batch after %v fails its checksum", c.after)
}

// consume parses b, which came from peekBatch, and moves past it. The returned slice is valid until the next
// call.
func (c *cursor) consume(b batch) ([]Record, error) {
	padded := c.segment.padded(b.size())
	if !c.reuse {
		if padded > 2*b.size() {
			b = bytes.Clone(b) // otherwise the records would keep all the padding in memory
		} else {
			c.buffer = nil // the records alias it, so the next read needs a new one
		}
	}
	records, err := ParseRecords(c.records[:0], b[batchHeaderSize:])
	if err != nil || !c.isContinuedBy(b, records) {
		return nil, damaged(c.path, c.offset, "the batch does not continue the log after %v", c.after)
	}
	c.records = records
	c.unread = c.unread[min(padded, int64(len(c.unread))):]
	c.position = position{c.offset + padded, records[len(records)-1].Zxid}
	return records, nil
}

// isContinuedBy reports whether Append could have written b, which holds records, at the cursor's position.
func (c *cursor) isContinuedBy(b batch, records []Record) bool {
	if len(records) == 0 || b.previous() != c.after {
		return false
	}
	return firstGap(c.after, records) < 0 && b.committed() <= records[len(records)-1].Zxid
}

// next returns the records of the next batch, or a DamageError if that batch is bad.
func (c *cursor) next() ([]Record, error) {
	b, err := c.peekBatch()
	if err != nil {
		return nil, err
	}
	return c.consume(b)
}

// advance returns the records of the next batch. If that batch is bad, it skips to the next good batch or to
// the end of the segment, and returns the skipped range instead.
func (c *cursor) advance() ([]Record, *damagedRange, error) {
	records, err := c.next()
	if asDamage(err) != nil {
		// Retry from the disk. Read-ahead may have cached these pages before a direct write filled them.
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
	f := damagedRange{Gap: Gap{after, c.after}, cause: cause}
	c.damagedRanges = append(c.damagedRanges, f)
	return nil, &f, nil
}

// skipBadBatches moves to the next good batch, whose header gives the last zxid of the gap. If there is
// none, it moves to the end of the segment.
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

// findHeader searches the offsets [from, to) for the first valid batch header whose previous zxid satisfies the
// function wanted.
func (c *cursor) findHeader(from, to int64, wanted func(previous Zxid) bool) (position, bool, error) {
	if c.file == nil {
		return position{}, false, nil
	}
	salt := binary.LittleEndian.AppendUint64(nil, c.segment.Salt)
	// Consecutive windows overlap by the size of a header, so that every header lies entirely within one.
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
			if b.hasHeaderChecksum(c.segment, offset) && wanted(b.previous()) {
				return position{offset, b.previous()}, true, nil
			}
		}
	}
	return position{}, false, nil
}

// torn reports whether the bad batch at the cursor is a partial write, as opposed to unwritten space.
func (c *cursor) torn() bool {
	b := batch(c.unread)
	return len(b) >= batchHeaderSize && (b.hasSalt(c.segment) || b.hasHeaderChecksum(c.segment, c.offset))
}

// checkHeaders adds to c.damagedRanges if either copy of the segment's header is bad.
func (c *cursor) checkHeaders() error {
	if c.file == nil {
		c.damagedRanges = append(c.damagedRanges, headerDamage(c.segment, missingFile(c.path)))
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
			c.damagedRanges = append(c.damagedRanges, headerDamage(c.segment, cause))
		} else if err != nil {
			return err
		}
	}
	return nil
}
