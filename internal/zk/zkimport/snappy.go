package zkimport

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
)

// A snappyReader decompresses a file in snappy-java's own framing, which differs from the standard Snappy
// framing.
type snappyReader struct {
	blocks *stream
	block  []byte
	unread bytes.Reader
}

func newSnappyReader(r io.Reader) io.Reader {
	const header = "\x82SNAPPY\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x01"
	s := newStream(r)
	if string(s.next(int32(len(header)))) != header {
		s.fail(errors.New("it does not start with a Snappy header"))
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
	// Decode allocates the length that a block claims, so first reject an impossible claim. Snappy's densest
	// element expands 3 bytes to 64.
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
