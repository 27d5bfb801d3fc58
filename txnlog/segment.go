package txnlog

import (
	"slices"
	"sort"
)

// indexInterval is the least distance between two entries of an index.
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

// An extent identifies a segment and says how much of it counts.
type extent struct {
	Number uint64 // from 1; 0 stands for the start of the history
	Salt   uint64
	// BlockSize is what each batch is padded to a multiple of; 0 in version 1.
	BlockSize uint32
	First     Zxid // names the file
	// The segment holds the records in (After, Last], in batches up to the
	// offset End. After a truncation, the last batch may run on past Last.
	After, Last Zxid
	End         int64
}

func (e extent) name() fileName { return fileName{segmentFile, e.First, e.Number} }

// possible is as for [meta].
func (e extent) possible() bool {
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

// padded returns the room that a batch of the given size takes in the segment.
func (e extent) padded(size int64) int64 { return roundUp(size, int64(max(e.BlockSize, 1))) }

// A sharedFile is one that readers may be using.
type sharedFile struct {
	path string
	size int64 // of a segment; 0 for a snapshot, which is never recycled
	// readers counts its users. While there are any, it keeps its name and is
	// not overwritten.
	readers int
}

type segment struct {
	sharedFile
	extent
	index []position // ascending; empty below the log's base
	// damaged says that a flaw has been found in it, even one that no longer matters.
	damaged bool
	// missing says that Open or Truncate has made do without its file.
	missing bool
	// badHeader is why Open could read no copy of its header.
	badHeader *DamageError
}

// A position is where a batch begins, and the zxid before it.
type position struct {
	offset int64
	after  Zxid
}

// note tells the index of a batch beyond those it knows.
func (s *segment) note(p position) {
	if n := len(s.index); n == 0 || p.offset-s.index[n-1].offset >= indexInterval {
		s.index = append(s.index, p)
	}
}

// cursor returns one, still without a file, over a stretch of batches that
// encloses the segment's records in (after, upto].
func (s *segment) cursor(after, upto Zxid) cursor {
	c := cursor{path: s.path, segment: s.extent, position: position{s.firstBatch(), s.After}}
	c.end = min(s.End, s.size) // a segment that is yet to be verified may claim more than its file has
	c.limit = c.end
	if i := s.indexedBefore(after + 1); i > 0 {
		c.position = s.index[i-1]
	}
	if i := s.indexedBefore(upto); i < len(s.index) {
		c.limit = min(c.limit, s.index[i].offset)
	}
	return c
}

// scan returns a cursor over all of a segment, for a caller that keeps no records.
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

// epochEnds is the last zxid of each epoch in a stretch of history, ascending.
// Counters have no holes, so it tells which records the stretch holds.
type epochEnds []Zxid

func (e *epochEnds) add(z Zxid) {
	if n := len(*e); n > 0 && (*e)[n-1].Epoch() == z.Epoch() {
		(*e)[n-1] = z
	} else {
		*e = append(*e, z)
	}
}

// include is add for a record that may lie anywhere in the stretch.
func (e *epochEnds) include(z Zxid) {
	i := e.from(NewZxid(z.Epoch(), 0))
	if i < len(*e) && (*e)[i].Epoch() == z.Epoch() {
		(*e)[i] = max((*e)[i], z)
	} else {
		*e = slices.Insert(*e, i, z)
	}
}

// from returns the place of the first end at or after z.
func (e epochEnds) from(z Zxid) int {
	return sort.Search(len(e), func(i int) bool { return e[i] >= z })
}

// holds reports whether z is the log's base or a record after it. Inside a gap
// it cannot know, and says yes.
func (l *Log) holds(z Zxid) bool {
	if z <= l.base {
		return z == l.base
	}
	if f := l.flawAbove(z); f != nil && l.unmended(f).After < z {
		return z.Counter() > 0
	}
	i := l.ends.from(z)
	return i < len(l.ends) && l.ends[i].Epoch() == z.Epoch() && z.Counter() > 0
}
