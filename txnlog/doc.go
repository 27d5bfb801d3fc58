// Package txnlog keeps a replica's history on disk: a log of records,
// snapshots of the state they lead to, and the epochs it has promised.
//
// A call that returns nil has made its change durable. After a crash at any
// moment, [Open] brings back everything that was acknowledged, unaided. When
// files have rotted or gone missing it returns a [DamageError] rather than a
// shorter history. The first failed write or sync is final: every later change
// returns the same error.
//
// There are two limits. Rot in the very last batch before a crash cannot be
// told from an unfinished write, and is cut off like one. And the disk must
// write a 512-byte sector wholly or not at all; where it does not, a power cut
// can end in a DamageError.
//
// # Files
//
//	meta             disk id, epochs, and where the log ends
//	log-ZXID-N       the Nth segment; ZXID, in hex, is its first record
//	snapshot-ZXID-N  the state at ZXID; N counts the installs up to it
//	spare-N          space for a future segment
//	incomplete-N     a snapshot being written
//	meta.new         the first meta, being written
//	meta.quarantine  a Quarantine that Open must finish
//	quarantine/      the files that were last set aside
//	lock             held while the log is open
//
// Other files are left alone.
//
// # Formats
//
// Numbers are little-endian and checksums are CRC-32C. Meta, segments and
// snapshots begin with a header, whose frame is the same in every version, so
// that a flipped bit cannot pass for a newer format:
//
//	magic[4] version[2] length[2] fields[length] checksum[4]
//
// Meta is a header alone, overwritten in place. It names the newest segment and
// how much of it is known to be whole. Each segment's header says the same of
// the segment before it, so the log is a chain that hangs from meta, and one
// write of meta commits a new segment, a truncation, an install or a repair.
//
// After its header a segment holds batches, one for each Append:
//
//	salt[8] length[4] previous zxid[8] committed zxid[8]
//	checksum of records[4] checksum of the above[4] records[length]
//
// The records are encoded by [AppendRecords]. The salt is new at each use of a
// file and no offset is written twice under one salt, so what is left from an
// earlier use never verifies. A segment has its full size from the start, as a
// sparse file if no spare was ready, so that losing its end does not look like
// a crash.
//
// After its header a snapshot holds chunks, of which only the last is empty.
// Each checksum continues the one before:
//
//	length[4] data[length] checksum[4]
package txnlog
