package core

import "slices"

// FetchKind is a kind of [Fetch].
type FetchKind uint8

// The kinds of fetch.
const (
	ReadRecords   FetchKind = iota // those in (After, Upto]
	OpenSnapshot                   // the one at Upto, and read its first chunk
	ReadChunk                      // the next one of the snapshot at Upto
	CloseSnapshot                  // needs no completion
	RepairRecords                  // give Records, which follow After, to the damaged log; completed with Mended
)

// A Reader names a snapshot that the driver has open for a peer.
type Reader struct {
	Peer   int
	Repair bool // and not a learner's catching up
}

// A Fetch is a read from the disk, for a learner that is behind the cache or for a damaged
// peer. The driver completes it with FetchedRecords, FetchedChunk or FetchFailed.
type Fetch struct {
	Kind FetchKind
	Reader
	After, Upto Zxid
	Records     []Record

	// One of these is set.
	learner *learner
	source  *repairSource
	request uint64
}

func (c *Core) learnerToFetchFor() (neediest *learner) {
	for l := range c.learners {
		due := l.sent < c.history.cacheBase && c.wantsRecords(l) || !l.fetching && c.chunkDue(l)
		// The one with the least in flight goes first, so that they take turns.
		if due && (neediest == nil || len(l.window)+l.transfer.unacked < len(neediest.window)+neediest.transfer.unacked) {
			neediest = l
		}
	}
	return neediest
}

// HasFetch reports whether NextFetch has work.
func (c *Core) HasFetch() bool {
	return len(c.released) > 0 || len(c.repair.mends) > 0 || c.peerToRepair() != nil || c.learnerToFetchFor() != nil
}

// NextFetch hands out the next read.
func (c *Core) NextFetch() Fetch {
	if len(c.released) > 0 {
		reader := c.released[0]
		c.released = c.released[1:]
		return Fetch{Kind: CloseSnapshot, Reader: reader}
	}
	if len(c.repair.mends) > 0 {
		f := c.repair.mends[0]
		c.repair.mends = slices.Delete(c.repair.mends, 0, 1)
		return f
	}
	if p := c.peerToRepair(); p != nil {
		return c.nextRepairFetch(p)
	}
	l := c.learnerToFetchFor()
	l.fetching = true
	f := Fetch{Kind: ReadChunk, Reader: Reader{Peer: l.peer.id}, learner: l}
	if l.phase != transferring {
		f.Kind, f.After, f.Upto = ReadRecords, l.sent, min(c.horizon(l), c.history.cacheBase)
		return f
	}
	f.Upto = l.transfer.zxid
	if !l.transfer.opened {
		f.Kind = OpenSnapshot
		l.transfer.opened = true
	}
	return f
}

// finishFetch returns the fetch's learner, or nil if its join has ended.
func (c *Core) finishFetch(f Fetch) *learner {
	l := f.learner
	if l.peer.learner != l {
		return nil
	}
	l.fetching = false
	return l
}

// FetchedRecords completes a fetch of records.
func (c *Core) FetchedRecords(f Fetch, records []Record) {
	if f.Repair {
		c.answerRepair(f, nil, records)
		return
	}
	l := c.finishFetch(f)
	if l == nil {
		return
	}
	bytes := 0
	for i := range records {
		bytes += weight(records[i].Data)
	}
	c.sendRecords(l, records, bytes)
}

// SnapshotIsBad reports that a fetch has met damage in the snapshot at z.
func (c *Core) SnapshotIsBad(z Zxid) {
	if z == c.history.snapshot && c.repair.Cause != nil {
		c.repair.badSnapshot = true
	}
}

// FetchFailed makes the peer try again, and reports whether it was still
// waiting. If not, the fetch may have raced with a change to the log.
func (c *Core) FetchFailed(f Fetch) bool {
	if f.Repair {
		return c.answerRepair(f, nil, nil)
	}
	l := c.finishFetch(f)
	if l != nil {
		c.dismiss(l)
		c.settle()
	}
	return l != nil
}
