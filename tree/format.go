package tree

import "encoding/binary"

// A snapshot is a header followed by one row for each znode. The rows are in depth-first order, with parents
// before children and older siblings first. Numbers are little-endian.
//
//	header: magic, formatVersion u32, number of znodes u32, digest u64
//	row:    the fields of appendRow, [ACL length u32, ACL], path, data
//
// ACLs are numbered from 0 in order of first use. Only the first row that uses an ACL contains its encoding.
const (
	magic         = "ZTRE"
	formatVersion = 1
	headerLen     = 20
	rowLen        = 73
)

// bufferLen returns the size of the I/O buffer for a tree with the given number of znodes. Small trees get small
// buffers.
func bufferLen(nodes uint32) int { return 128 * int(min(max(nodes, 1), 512)) }

// A row is the fixed-size part of a znode's entry in a snapshot.
type row struct {
	node      node
	extra     extra
	aclNumber uint32
}

func appendRow(b []byte, n *node, x extra, aclNumber uint32) []byte {
	for _, v := range [...]int64{n.czxid, n.mzxid, n.ctime, n.mtime, x.pzxid, x.ownerOrTTL} {
		b = binary.LittleEndian.AppendUint64(b, uint64(v))
	}
	for _, v := range [...]int32{n.version, x.aversion, x.created, int32(aclNumber), int32(n.pathLen), n.dataLen} {
		b = binary.LittleEndian.AppendUint32(b, uint32(v))
	}
	return append(b, byte(x.lifetime))
}

// decode reverses appendRow.
func (r *row) decode(b *[rowLen]byte) {
	int64At := func(offset int) int64 { return int64(binary.LittleEndian.Uint64(b[offset:])) }
	int32At := func(offset int) int32 { return int32(binary.LittleEndian.Uint32(b[offset:])) }
	r.node.czxid = int64At(0)
	r.node.mzxid = int64At(8)
	r.node.ctime = int64At(16)
	r.node.mtime = int64At(24)
	r.extra.pzxid = int64At(32)
	r.extra.ownerOrTTL = int64At(40)
	r.node.version = int32At(48)
	r.extra.aversion = int32At(52)
	r.extra.created = int32At(56)
	r.aclNumber = uint32(int32At(60))
	r.node.pathLen = uint32(int32At(64))
	r.node.dataLen = int32At(68)
	r.extra.lifetime = lifetime(b[72])
}
