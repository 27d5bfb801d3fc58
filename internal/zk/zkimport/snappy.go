package zkimport

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
)

// A snappyReader undoes snappy-java's own framing, which is not the standard one.
type snappyReader struct {
	blocks *stream
	block  []byte
	unread bytes.Reader
}

func newSnappyReader(r io.Reader) io.Reader {
	const header = "\x82SNAPPY\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x01"
	s := newStream(r)
	if string(s.next(int32(len(header)))) != header {
		s.fail(errors.New("it does not start as a Snappy file does"))
	}
	return &snappyReader{blocks: s}
}

func (r *snappyReader) Read(p []byte) (int, error) {
	for r.unread.Len() == 0 && r.blocks.more() {
		r.decode(r.blocks.buffer())
	}
	if r.blocks.err != nil {
		return 0, r.blocks.err
	}
	return r.unread.Read(p)
}

func (r *snappyReader) decode(packed []byte) {
	// Snappy's densest element turns 3 bytes into 64. Decode allocates what a block claims.
	const maxGrowth = 22
	n, err := snappy.DecodedLen(packed)
	if err == nil && n/maxGrowth <= len(packed) {
		r.block, err = snappy.Decode(r.block[:cap(r.block)], packed)
		r.unread.Reset(r.block)
	} else {
		err = snappy.ErrCorrupt
	}
	if err != nil {
		r.blocks.fail(errors.New("a Snappy block is corrupt"))
	}
}
