// Package msgpack encodes and decodes peer messages and stored metadata in msgpack.
//
// A struct is encoded as an array of its fields, without their names. A later release may therefore add fields at
// the end, but must never remove or reorder a field.
package msgpack

import (
	"math"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// handle is never modified after it is built, so it is safe for concurrent use.
var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.StructToArray = true
	// Lift the library's limit on initial allocations, because checkLengths has already verified every
	// length. With a limit, the library grows a large value in steps and copies it at each step.
	h.MaxInitLen = math.MaxInt
	return h
}()

// A Codec encodes and decodes values. The zero value is ready to use. A Codec is not safe for concurrent use,
// and reusing one saves allocations.
type Codec struct {
	encoder *codec.Encoder
	decoder *codec.Decoder
	scratch []byte
}

// Append appends the encoding of v to dst. It panics if v contains a type that cannot be encoded, such as a
// channel.
func (c *Codec) Append(dst []byte, v any) []byte {
	if c.encoder == nil {
		c.encoder = codec.NewEncoderBytes(&c.scratch, handle)
	}
	c.encoder.ResetBytes(&c.scratch)
	c.encoder.MustEncode(v)
	return append(dst, c.scratch...)
}

// Decode decodes src into the value that v points to. It allocates only for data that src really contains,
// and refuses nesting deeper than the library's limit of 1,024 levels.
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
