package zkimport

import (
	"hash/adler32"
	"slices"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// These helpers build ZooKeeper's files, in order to test states that a real server reaches only by chance.

// encode appends the Jute encoding of values to b.
func encode(b []byte, values ...any) []byte {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			b = jute.AppendInt(b, int32(v))
		case int64:
			b = jute.AppendLong(b, v)
		case bool:
			b = jute.AppendBool(b, v)
		case string:
			b = jute.AppendString(b, v)
		case acl.List:
			b = zkops.AppendACL(b, v)
		}
	}
	return b
}

// sealed appends values to b, followed by a seal: the checksum of everything so far.
func sealed(b []byte, values ...any) []byte {
	b = encode(b, values...)
	return encode(b, int64(adler32.Checksum(b)), "/")
}

const openKey, unlistedKey int64 = -1, 5

// encodeZnode returns a znode as a snapshot stores it.
func encodeZnode(path, data string, aclKey, zxid, owner int64) []byte {
	return encode(nil, path, data, aclKey, zxid, zxid, int64(0), int64(0), 0, 0, 0, owner, zxid)
}

// snapshotOf returns a snapshot as ZooKeeper 3.4 writes it: with no digest and no /zookeeper/config.
func snapshotOf(rows ...[]byte) []byte {
	b := encode([]byte("ZKSN"), 2, int64(-1), 0, 0)
	for _, path := range []string{"", "/zookeeper", "/zookeeper/quota"} {
		b = append(b, encodeZnode(path, "", openKey, 0, 0)...)
	}
	return sealed(append(b, slices.Concat(rows...)...), "/")
}

const someSession int64 = 77

func entry(zxid int64, kind int, body ...any) []byte {
	payload := encode(encode(nil, someSession, 0, zxid, int64(0), kind), body...)
	return append(encode(nil, int64(adler32.Checksum(payload)), string(payload)), endOfEntry)
}

func logOf(entries ...[]byte) []byte {
	return slices.Concat(encode([]byte("ZKLG"), 2, int64(0)), slices.Concat(entries...), make([]byte, 500))
}
