package txnlog

import "sort"

// indexInterval is the minimum distance, in bytes, between two entries of a segment's index.
const indexInterval = 8 << 10

const (
	minBlockSize     = 64
	defaultBlockSize = 4 << 10
	maxBlockSize     = 64 << 10
)

func validBlockSize(size int) bool {
	return minBlockSize <= size && size <= maxBlockSize && size&(size-1) == 0
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// An extent identifies a segment, and says how much of its file is part of the log. It is stored in meta and
// in segment headers.
type extent struct {
	Number uint64 // counts from 1; 0 means that there is no segment, because the history starts here
	Salt   uint64
	// BlockSize is the unit to which each batch is padded. It is 0 in version 1.
	BlockSize uint32
	First     Zxid // the zxid in the file's name
	// The segment holds the records in (After, Last], in the batches before the offset End. After a
	// truncation, the last batch may also hold records beyond Last, which are ignored.
	After, Last Zxid
	End         int64
}

func (e extent) name() fileName { return fileName{segmentFile, e.First, e.Number} }

// valid reports whether e's fields are consistent with each other.
func (e extent) valid() bool {
	if e.After < 0 || e.After > e.Last || e.BlockSize != 0 && !validBlockSize(int(e.BlockSize)) {
		return false
	}
	if e.Number == 0 {
		return e.End == 0
	}
	return e.End >= e.firstBatch()
}

// firstBatch returns the offset at which the segment's batches begin.
func (e extent) firstBatch() int64 {
	if e.BlockSize == 0 {
		return headerSize(&segmentHeaderV1{})
	}
	return 2 * headerSpan(e.BlockSize)
}

// padded returns the space that a batch of the given size takes in the segment.
func (e extent) padded(size int64) int64 { return roundUp(size, int64(max(e.BlockSize, 1))) }

// A sharedFile is a file that readers may be using. A reader pins it by incrementing readers, under Log.mu.
type sharedFile struct {
	path string
	size int64 // decides whether the file can become a spare; 0 for a snapshot, which never does
	// readers counts the pins. A pinned file is not removed or recycled.
	readers int
}

// A segment is the in-memory state of one segment file.
type segment struct {
	sharedFile
	extent
	index []position // where some of the batches start, ascending, for seeks; empty for a segment below the base
	// damaged reports that damage has been found in the file, even if it is below the floor by now.
	damaged bool
	// missing reports that Open or Truncate found no file for the segment, and continued without it.
	missing bool
	// badHeader is the reason why Open could read neither copy of the header, or nil.
	badHeader *DamageError
}

// A position is the offset of a batch, and the zxid of the record before that batch.
type position struct {
	offset int64
	after  Zxid
}

// addToIndex indexes the batch at p, unless it is within indexInterval of the last entry. Batches must be
// added in order.
func (s *segment) addToIndex(p position) {
	if n := len(s.index); n == 0 || p.offset-s.index[n-1].offset >= indexInterval {
		s.index = append(s.index, p)
	}
}

// cursor returns a cursor over a range of batches that includes the segment's records in (after, upto]. The
// cursor has no file yet.
func (s *segment) cursor(after, upto Zxid) cursor {
	c := cursor{path: s.path, segment: s.extent, position: position{s.firstBatch(), s.After}}
	c.end = min(s.End, s.size) // the End of an unverified segment may lie beyond the end of its file
	c.limit = c.end
	if i := s.indexedBefore(after + 1); i > 0 {
		c.position = s.index[i-1]
	}
	if i := s.indexedBefore(upto); i < len(s.index) {
		c.limit = min(c.limit, s.index[i].offset)
	}
	return c
}

// scan returns a cursor over the whole segment. The cursor reuses its buffer, so the caller must not keep
// the records.
func (s *segment) scan(f File) cursor {
	c := s.cursor(s.After, s.Last)
	c.position = position{s.firstBatch(), s.After}
	c.file = f
	c.limit = c.end
	c.readAhead = scanWindow
	c.reuse = true
	return c
}

// indexedBefore counts the index's entries that lie before the record z.
func (s *segment) indexedBefore(z Zxid) int {
	return sort.Search(len(s.index), func(i int) bool { return s.index[i].after >= z })
}
