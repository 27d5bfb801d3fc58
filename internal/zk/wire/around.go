package wire

import (
	"encoding/binary"

	"github.com/zooid/zooid/tree"
)

// AppendReplyWithoutData is AppendReply for a getData that has succeeded, but leaves the data
// out, so that a large value need not be copied. It belongs at dst[gap].
func (x *Exchange) AppendReplyWithoutData(dst []byte, zxid int64) (_ []byte, gap int) {
	const headerSize = 16
	start, data := len(dst), x.Data
	x.Data = tree.NewData([]byte{})
	dst = x.AppendReply(dst, zxid, 0)
	x.Data, gap = data, start+lengthSize+headerSize+lengthSize
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize+data.Len()))
	binary.BigEndian.PutUint32(dst[gap-lengthSize:], uint32(data.Len()))
	return dst, gap
}
