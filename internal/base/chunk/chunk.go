// Package chunk reads and writes the checksummed stream that holds the content of snapshots and backups.
//
// A stream is a sequence of chunks, in which the last chunk is empty and no other is. Each chunk has this layout:
//
//	length[4] data[length] checksum[4]
//
// Numbers are little-endian. A checksum is the CRC-32C of the chunk's length and data, continued from the
// checksum of the previous chunk. A reader therefore detects chunks that are missing, repeated or reordered,
// and can verify a stream of any size while it holds only one chunk in memory.
package chunk

import "hash/crc32"

// MaxSize is the most data that one chunk holds.
const MaxSize = 256 << 10

const (
	lengthSize   = 4
	checksumSize = 4
)

// Checksum returns the CRC-32C of p, continued from the earlier checksum seed. To make a stream's checksums also cover
// the bytes that precede the stream, use the Checksum of those bytes as the stream's seed.
func Checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}
