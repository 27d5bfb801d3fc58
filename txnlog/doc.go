// Package txnlog keeps a replica's history on disk: a log of records,
// snapshots of the state they lead to, and the epochs it has promised.
//
// A call that returns nil has made its change durable. After a crash at any
// moment, [Open] brings back everything that was acknowledged, unaided. When
// files have rotted or gone missing it returns a [DamageError] rather than a
// shorter history, unless it is told to salvage the rest. The first failed write
// or sync is final: every later change returns the same error.
//
// No block that holds an acknowledged record is written again, so a power cut
// may spoil the whole of each block that is being written (see
// [Options].BlockSize). There is one limit: rot in the very last batch before a
// crash cannot be told from an unfinished write, and is cut off like one.
//
// # Damage
//
// A replica that gives up a damaged log also gives up its promises. So while meta
// and the end of the log are known, [Options].Salvage lets Open keep all that is
// readable. Damage that is found later, by a read or by [Log.Scrub], does not fail
// the log either. [Log.Damage] reports both, and a repair goes like this:
//
//  1. For each [Gap], fetch the records from a peer and pass them to [Log.Mend].
//     They are kept in memory, and [Log.Read] serves them.
//  2. Commit a snapshot at or above [Damage].Upto, of the replica's own state or,
//     if that is lost ([Damage].NoState), of a peer's.
//  3. Call [Log.Purge], which gives up all that depends on the damaged places.
//
// No damaged segment is mended in place, so a crash during a repair loses nothing
// more.
//
// # Copies
//
// A copy of a directory may lack promises that the original went on to make. Meta
// records the [FileID] of itself, of the newest segment and of a marker file, and
// [Recovered].Copied reports a mismatch. An image of the whole disk keeps these
// identities. So does a copy that was taken from a running log and is put back
// over its files after a crash, with no Open or Close in between.
//
// # Files
//
//	meta             disk id, identity, epochs, and where the log ends
//	log-ZXID-N       the Nth segment; ZXID, in hex, is its first record
//	snapshot-ZXID-N  the state at ZXID; N counts the installs up to it
//	notes            what SaveNotes stored
//	marker-N         empty, with space reserved; made anew by each Open and Close
//	spare-N          space for a future segment
//	incomplete-N     a snapshot or notes being written
//	meta.new         the first meta of this format, being written
//	meta.quarantine  a Quarantine that Open must finish
//	quarantine/      the files that were last set aside
//	lock             held while the log is open
//
// Other files are left alone.
//
// # Formats
//
// Numbers are little-endian and checksums are CRC-32C. Meta, segments, snapshots
// and notes begin with a header, whose frame is the same in every version, so
// that a flipped bit cannot pass for a newer format:
//
//	magic[4] version[2] length[2] fields[length] checksum[4]
//
// Meta is two copies, of 4 KiB each, of a header and the identity. They are
// overwritten in place, one after the other, and the good one with the higher
// sequence number counts. Meta names the newest segment and how much of it is
// known to be whole. Each segment's header says the same of the segment before
// it, so the log is a chain that hangs from meta, and one save of meta commits a
// new segment, a truncation, an install or a repair.
//
// A segment holds two copies of its header and then batches, one for each Append.
// Each of these is padded with zeros to whole blocks:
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
//
// Meta and segments are of version 2. Version 1 has one copy of each header and no
// padding. Open reads it, replaces its meta, and never writes to its segments.
package txnlog
