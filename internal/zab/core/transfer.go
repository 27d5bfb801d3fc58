package core

// A learner that is far behind gets the leader's newest snapshot, in chunks, and
// then the records after it.

// chunksInFlight bounds what a learner holds of a snapshot in memory.
const chunksInFlight = 8

type transfer struct {
	zxid            Zxid
	membership      Membership
	opened, sentAll bool
	unacked         int
}

func (c *Core) startTransfer(l *learner) {
	z := c.history.snapshot
	l.phase, l.transfer = transferring, transfer{zxid: z, membership: c.history.membershipAt(z)}
}

func (c *Core) chunkDue(l *learner) bool {
	return l.phase == transferring && !l.transfer.sentAll && l.transfer.unacked < chunksInFlight && c.audit.disputed == 0
}

// FetchedChunk completes a fetch of a snapshot's next piece.
func (c *Core) FetchedChunk(f Fetch, data []byte, last bool) {
	if f.Repair {
		c.answerRepair(f, &Snap{Zxid: f.Upto, Data: data, Last: last, Membership: f.source.membership}, nil)
		return
	}
	if l := c.finishFetch(f); l != nil {
		l.transfer.unacked++
		l.transfer.sentAll = last
		l.send(&Snap{Zxid: l.transfer.zxid, Data: data, Last: last, Membership: l.transfer.membership})
	}
}

func (c *Core) onAckSnap(l *learner, ack *AckSnap) {
	if l.phase != transferring {
		c.dismiss(l)
		return
	}
	l.transfer.unacked--
	if ack.Installed {
		c.released = append(c.released, Reader{Peer: l.peer.id})
		c.sendNewLeader(l, Snapshot, l.transfer.zxid)
	}
}

// A Chunk is a piece of an incoming snapshot for the driver to store.
type Chunk struct {
	Snap
	First bool
	// Abort discards the pieces stored so far. Nothing else is set.
	Abort bool
	// Repair means that the snapshot is of a record that the log holds. The driver keeps it
	// beside the log, and does not install it.
	Repair bool

	join, request uint64
}

type incomingSnapshot struct {
	queue []Chunk
	busy  bool
	// installing means that the log on disk may be gone at any moment.
	installing bool
}

func (c *Core) onSnap(m *Snap) {
	f := c.follow
	c.endRepairRequest()
	if c.expect((f.phase == promised || f.phase == transferring) && m.Zxid > c.history.last && len(c.incoming.queue) < 2*chunksInFlight) {
		c.incoming.queue = append(c.incoming.queue, Chunk{Snap: *m, First: f.phase == promised, join: f.join})
		f.phase = transferring
	}
}

// HasChunk reports whether NextChunk has work.
func (c *Core) HasChunk() bool { return !c.incoming.busy && len(c.incoming.queue) > 0 }

// NextChunk hands out the next piece to store. After the last piece the driver
// installs the snapshot. It calls ChunkDone either way.
func (c *Core) NextChunk() Chunk {
	in := &c.incoming
	chunk := in.queue[0]
	in.queue[0] = Chunk{}
	in.queue, in.busy, in.installing = in.queue[1:], true, chunk.Last && !chunk.Repair
	return chunk
}

// ChunkDone completes the chunk from NextChunk.
func (c *Core) ChunkDone(chunk Chunk) {
	c.incoming.busy, c.incoming.installing = false, false
	if chunk.Repair {
		c.repairChunkDone(chunk)
	} else if chunk.Last {
		c.history.reset(chunk.Zxid, chunk.Membership)
	}
	if err := c.checkSupported(c.history.membership().InForce, "its ensemble"); err != nil {
		c.halt(err)
	}
	if f := c.follow; f != nil && f.join == chunk.join {
		f.send(&AckSnap{Installed: chunk.Last})
		if chunk.Last {
			f.phase = promised
		}
	}
	c.settle()
}
