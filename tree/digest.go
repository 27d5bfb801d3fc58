package tree

import (
	"hash/crc32"
	"math/bits"
	"unsafe"
)

// Digest returns a hash of every znode's path, data, Stat, lifetime and ACL. Each write updates it
// incrementally, and it is the same in every process and on every platform. It detects replicas that have
// diverged. It is not cryptographic, so it does not detect deliberate tampering.
func (t *DataTree) Digest() uint64 { return t.digest }

// fingerprint returns the hash of one znode. The digest is the sum of all fingerprints, so a write can
// subtract the old value and add the new one. Snapshots store the digest and peers compare it, so any change
// to this function requires a new formatVersion.
func (s *store) fingerprint(n *node) uint64 {
	x := s.storedExtra(n)
	h := mix(pair(n.sum, s.acls.get(n.acl).sum), pair(n.pathLen, uint32(n.dataLen)))
	h = mix(h, uint64(n.czxid))
	h = mix(h, uint64(n.ctime))
	h = mix(h, uint64(n.mzxid))
	h = mix(h, uint64(n.mtime))
	h = mix(h, uint64(n.pzxid(x)))
	h = mix(h, uint64(x.ownerOrTTL))
	h = mix(h, pair(uint32(n.version), uint32(x.aversion)))
	h = mix(h, pair(uint32(x.created), uint32(x.numChildren)))
	h = mix(h, uint64(x.lifetime))
	// Two more rounds spread the bits of the last fields, so that differences in two znodes do not cancel in the sum.
	return mix(mix(h, 0), 0)
}

func pair(high, low uint32) uint64 { return uint64(high)<<32 | uint64(low) }

// mix folds word into the hash h. It is a bijection in each argument, so a difference in a single word always
// changes the fingerprint.
func mix(h, word uint64) uint64 {
	const odd = 0x9E3779B97F4A7C15
	return bits.RotateLeft64(h*odd, 29) ^ word
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum returns the CRC-32C of s. It uses unsafe to avoid the copy that a conversion would make. That is
// safe because crc32 only reads the bytes.
func checksum(s string) uint32 {
	return crc32.Checksum(unsafe.Slice(unsafe.StringData(s), len(s)), castagnoli)
}
