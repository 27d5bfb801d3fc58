// Package txnlog stores a replica's history on disk: a log of records, snapshots of the state that the
// records produce, and the epochs that the replica has promised to its leaders.
//
// A call that returns nil has made its change durable. After a crash at any moment, [Open] recovers
// everything that was acknowledged, with no manual step. If files are corrupt or missing, Open returns a
// [DamageError] and never a shorter history, unless it is told to salvage what is readable. The first
// failed write or sync fails the log permanently: every later change returns the same error. The exception is
// [ErrDiskFull], after which the call can be repeated.
//
// A block that holds an acknowledged record is never written again. The log therefore survives a power
// cut that corrupts every block being written (see [Options].BlockSize). There is one limit: corruption
// in the last batch before a crash looks the same as an unfinished write, so Open discards that batch.
//
// # Terms
//
//   - A batch is the records of one [Log.Append].
//   - A segment is a file of batches. The tail is the newest segment.
//   - A sealed tail receives no more batches, so the next Append starts a new segment.
//   - A spare is a preallocated file that is waiting to become a segment. See [Log.Prepare].
//   - Meta is the small file that holds the epochs and identifies the tail.
//   - The chain is the list of segments that meta leads to: meta names the tail, and each segment names the
//     previous segment.
//   - The base is the zxid after which [Log.Read] can return records. [Log.Purge] raises it.
//   - The floor is the zxid up to which Purge has discarded records. It is at most the base.
//   - A gap is a range of records that damage has made unreadable.
//   - The identity is a few opaque bytes that the caller stores in meta with [Log.SetIdentity]. It is unrelated
//     to the identity of a file, which is a [FileID].
//   - An install replaces the whole history with one snapshot. See [SnapshotWriter.Install].
//
// # Damage
//
// A replica that discards a damaged log also forgets its promises. To avoid that, [Options].Salvage lets
// Open keep everything that is readable, provided that meta and the end of the log are known. Damage that
// a read or [Log.Scrub] finds later does not fail the log either. [Log.Damage] reports both kinds. To
// repair the log:
//
//  1. For each [Gap], fetch the records from a peer and pass them to [Log.RepairGap]. The log keeps them
//     in memory, and [Log.Read] returns them.
//  2. Commit a snapshot at or above [Damage].Upto. Use the replica's own state or, if that is lost
//     ([Damage].NoState), a peer's.
//  3. Call [Log.Purge], which discards the damaged records and everything that depends on them.
//
// A damaged segment is never rewritten in place, so a crash during a repair loses nothing more.
//
// # Copies
//
// A copy of a directory lacks any promises that the original made afterwards. To detect a copy, meta
// records the [FileID] of three files: meta itself, the tail, and an empty marker file. [Recovered].Copied
// reports a mismatch. Two kinds of copy can keep these identities and go undetected. The first is an image of the
// whole disk. The second is a copy that is taken while the log is open, and is written back over the log's files
// after a crash, with no Open or Close in between.
//
// # Files
//
//	meta             disk id, identity, epochs, and where the log ends
//	log-ZXID-N       the Nth segment; ZXID, in hex, is its first record
//	snapshot-ZXID-N  the state at ZXID; N is the number of installs up to this snapshot
//	notes            what SaveNotes stored
//	marker-N         an empty file that helps to detect a copy; each Open and Close replaces it
//	spare-N          preallocated space for a future segment
//	incomplete-N     a snapshot or notes being written
//	meta.new         a new meta being written, for a new log or an upgrade from version 1
//	meta.quarantine  marks a Quarantine that Open must finish
//	quarantine/      the files that the last Quarantine set aside
//	lock             locked while the log is open
//
// The package does not touch other files in the directory.
//
// # Formats
//
// Numbers are little-endian and checksums are CRC-32C. Meta, segments, snapshots and notes begin with a
// header. Its framing is the same in every version, so a reader can verify the checksum before it trusts
// the version, and never mistakes a flipped bit for a newer format:
//
//	magic[4] version[2] length[2] fields[length] checksum[4]
//
// Meta consists of two copies of 4 KiB, each holding a header and the identity. A save overwrites them in
// place, one after the other, and Open uses the valid copy with the higher sequence number. Meta names the
// tail and says how much of it is known to be complete. Each segment's header says the same about the
// previous segment. The log is thus a linked list that starts at meta, and a single save of meta commits a
// new segment, a truncation, an install or a repair.
//
// A segment holds two copies of its header, followed by one batch for each Append. Each header and each
// batch is padded with zeros to whole blocks. A batch is:
//
//	salt[8] length[4] previous zxid[8] committed zxid[8]
//	checksum of records[4] checksum of the above[4] records[length]
//
// The records are encoded by [AppendRecords]. The salt is a random number that a file gets anew each time it is
// used as a segment. No offset is written twice under one salt, so stale batches in a recycled file never pass
// verification.
//
// A segment has its full size from the start (it is a sparse file if no spare was ready), so recovery can tell a
// file that has lost its end from a write that a crash interrupted.
//
// A snapshot holds a header, followed by chunks. Only the last chunk is empty. Each chunk's checksum
// continues from that of the previous chunk:
//
//	length[4] data[length] checksum[4]
//
// Meta and segments have format version 2. Version 1 has one copy of each header and no padding. Open
// reads a directory of version 1 and replaces its meta. Segments of version 1 are never written to.
package txnlog
