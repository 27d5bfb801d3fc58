package zkimport

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
)

const endOfEntry = 0x42

var errChecksum = errors.New("it does not match its checksum")

// readLog passes each entry to replay, which must copy what it keeps. torn means that the
// last entry was half written into the zeros that pad the file, as a crash leaves it.
func readLog(r io.Reader, replay func(entry []byte) error) (torn bool, err error) {
	s := newStream(r)
	s.header("ZKLG")
	var entry []byte
	for s.more() {
		start, sum := s.offset, s.long()
		entry = append(entry[:0], s.buffer()...)
		end := s.next(1)
		switch {
		case s.err != nil:
		case end[0] == endOfEntry && sum == int64(adler32.Checksum(entry)):
			s.fail(replay(entry))
		case !holdsEntry(entry, sum) && s.onlyZeros(end):
			return sum != 0 || len(entry) > 0, nil
		default:
			s.fail(errChecksum)
		}
		if s.err != nil {
			return false, fmt.Errorf("the entry at byte %d: %w", start, s.err)
		}
	}
	return false, s.err
}

// onlyZeros reports whether b and the rest of the stream are padding.
func (s *stream) onlyZeros(b []byte) bool {
	for bytes.Count(b, []byte{0}) == len(b) {
		if !s.more() {
			return s.err == nil
		}
		b = s.next(int32(s.in.Buffered()))
	}
	return false
}

// holdsEntry reports whether b starts with a whole entry that has this checksum. If so, its
// length is damaged, and taking it for torn would lose it and the entries after it.
func holdsEntry(b []byte, sum int64) bool {
	prefix := adler32.New()
	for piece := range bytes.SplitSeq(b, []byte{endOfEntry}) {
		prefix.Write(piece)
		if int64(prefix.Sum32()) == sum {
			return true
		}
		prefix.Write([]byte{endOfEntry})
	}
	return false
}
