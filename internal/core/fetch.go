package core

// FetchKind is a kind of [Fetch].
type FetchKind uint8

// The kinds of fetch.
const (
	ReadRecords   FetchKind = iota // those in (After, Upto]
	OpenSnapshot                   // the one at Upto, and read its first chunk
	ReadChunk                      // the next one
	CloseSnapshot                  // needs no completion
)

// A Fetch is a read from the disk for a learner that is behind the cache. The
// driver completes it with FetchedRecords, FetchedChunk or FetchFailed.
type Fetch struct {
	Kind        FetchKind
	Peer        int
	After, Upto Zxid

	learner *learner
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
func (c *Core) HasFetch() bool { return len(c.released) > 0 || c.learnerToFetchFor() != nil }

// NextFetch hands out the next read.
func (c *Core) NextFetch() Fetch {
	if len(c.released) > 0 {
		id := c.released[0]
		c.released = c.released[1:]
		return Fetch{Kind: CloseSnapshot, Peer: id}
	}
	l := c.learnerToFetchFor()
	l.fetching = true
	f := Fetch{Kind: ReadChunk, Peer: l.peer.id, learner: l}
	if l.phase != transferring {
		f.Kind, f.After, f.Upto = ReadRecords, l.sent, min(c.horizon(l), c.history.cacheBase)
	} else if !l.transfer.opened {
		f.Kind, f.Upto, l.transfer.opened = OpenSnapshot, l.transfer.zxid, true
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

// FetchFailed makes the learner join again, and reports whether it was still
// waiting. If not, the fetch may have raced with a change to the log.
func (c *Core) FetchFailed(f Fetch) bool {
	l := c.finishFetch(f)
	if l != nil {
		c.dismiss(l)
		c.settle()
	}
	return l != nil
}
