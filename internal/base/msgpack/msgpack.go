// Package msgpack is the msgpack dialect of peer messages and stored metadata.
//
// A struct is an array of its fields, so a later release may add fields at the
// end, and must never remove or reorder one.
package msgpack

import (
	"math"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// handle is never changed, and safe for concurrent use.
var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.StructToArray = true
	// checkLengths has proved every length by then. Under a limit, the library would copy a
	// long value anew for each further piece of that size.
	h.MaxInitLen = math.MaxInt
	return h
}()

// A Codec encodes and decodes values. The zero value is ready for use by one
// goroutine, and reusing it saves allocations.
type Codec struct {
	encoder *codec.Encoder
	decoder *codec.Decoder
	scratch []byte
}

// Append appends the encoding of v, which holds only plain data, to dst.
func (c *Codec) Append(dst []byte, v any) []byte {
	if c.encoder == nil {
		c.encoder = codec.NewEncoderBytes(&c.scratch, handle)
	}
	c.encoder.ResetBytes(&c.scratch)
	c.encoder.MustEncode(v) // only a type such as a channel can fail
	return append(dst, c.scratch...)
}

// Decode fills the value that v points to from src. It allocates only for what src
// really holds, and refuses nesting beyond the library's 1,024 levels.
func (c *Codec) Decode(src []byte, v any) error {
	if err := checkLengths(src); err != nil {
		return err
	}
	if c.decoder == nil {
		c.decoder = codec.NewDecoderBytes(nil, handle)
	}
	c.decoder.ResetBytes(src)
	return c.decoder.Decode(v)
}
