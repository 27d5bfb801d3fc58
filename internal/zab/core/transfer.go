package core

// A learner that is far behind receives the leader's newest snapshot in chunks, and acknowledges each chunk once
// it has stored it. After the last chunk it installs the snapshot, which replaces its whole log. The leader then
// sends NewLeader and the records that follow the snapshot.

// chunksInFlight is how many chunks the leader may send without an acknowledgement. It bounds how much of a
// snapshot the learner holds in memory.
const chunksInFlight = 8

// A transfer is the leader's state for sending a snapshot to one learner.
type transfer struct {
	zxid       Zxid
	membership Membership // as of zxid
	opened     bool       // the driver has been asked to open the snapshot
	sentAll    bool       // the last chunk has been sent
	unacked    int        // the number of chunks in flight
}

func (c *Core) startTransfer(l *learner) {
	z := c.history.snapshot
	l.phase = transferring
	l.transfer = transfer{zxid: z, membership: c.history.membershipAt(z)}
}

// chunkDue reports whether the next chunk may be sent to a learner. A leader whose digest differs from a voter's
// (see digest.go) sends none, so that it cannot spread a diverged state.
func (c *Core) chunkDue(l *learner) bool {
	hasMore := l.phase == transferring && !l.transfer.sentAll
	return hasMore && l.transfer.unacked < chunksInFlight && c.digests.disputedAt == 0
}

// FetchedChunk completes a fetch of a snapshot's next chunk.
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
		c.readersToClose = append(c.readersToClose, Reader{Peer: l.peer.id})
		c.sendNewLeader(l, Snapshot, l.transfer.zxid)
	}
}

// A Chunk is one part of an incoming snapshot, for the driver to store.
type Chunk struct {
	Snap
	First bool
	// Abort tells the driver to discard the chunks stored so far. No other field is set.
	Abort bool
	// Repair means that the snapshot is for a repair, and that the log contains its zxid. The driver stores it
	// beside the log, instead of replacing the log with it.
	Repair bool

	// One of these numbers is set: that of the sync attempt or of the repair request that the chunk belongs to.
	attempt, request uint64
}

// incomingSnapshot holds the received chunks that the driver has yet to store.
type incomingSnapshot struct {
	queue []Chunk
	busy  bool // the driver is storing a chunk
	// installing means that the driver is replacing the log with the snapshot, so the log must not be read.
	installing bool
}

func (c *Core) onSnap(m *Snap) {
	f := c.follow
	c.endRepairRequest()
	inPhase := f.phase == promised || f.phase == transferring
	hasSpace := len(c.incoming.queue) < 2*chunksInFlight
	if !c.expect(inPhase && m.Zxid > c.history.last && hasSpace) {
		return
	}
	c.incoming.queue = append(c.incoming.queue, Chunk{Snap: *m, First: f.phase == promised, attempt: f.attempt})
	f.phase = transferring
}

// HasChunk reports whether NextChunk has work.
func (c *Core) HasChunk() bool { return !c.incoming.busy && len(c.incoming.queue) > 0 }

// NextChunk returns the next chunk to store. After the last chunk of a snapshot, the driver also installs the
// snapshot. It completes every chunk with [Core.ChunkDone].
func (c *Core) NextChunk() Chunk {
	in := &c.incoming
	chunk := in.queue[0]
	in.queue[0] = Chunk{}
	in.queue = in.queue[1:]
	in.busy = true
	in.installing = chunk.Last && !chunk.Repair
	return chunk
}

// ChunkDone completes the chunk from NextChunk.
func (c *Core) ChunkDone(chunk Chunk) {
	c.incoming.busy = false
	c.incoming.installing = false
	if chunk.Repair {
		c.repairChunkDone(chunk)
	} else if chunk.Last {
		c.history.reset(chunk.Zxid, chunk.Membership)
	}
	if err := c.checkSupported(c.history.membership().InForce, "its ensemble"); err != nil {
		c.halt(err)
	}
	if f := c.follow; f != nil && f.attempt == chunk.attempt {
		f.send(&AckSnap{Installed: chunk.Last})
		if chunk.Last {
			f.phase = promised // the phase in which NewLeader is expected
		}
	}
	c.step()
}

// ChunkFailed completes the chunk from NextChunk if the driver has had to discard the snapshot, and has left the log
// as it was. The sync attempt or the repair request ends, and a later one starts again from the first chunk.
func (c *Core) ChunkFailed(chunk Chunk, reason string) {
	c.incoming.busy = false
	c.incoming.installing = false
	if request := c.repair.request; chunk.Repair && request != nil && request.ID == chunk.request {
		c.endRepairRequest()
	}
	if f := c.follow; f != nil && f.attempt == chunk.attempt {
		c.stopFollowing(reason)
	}
	c.step()
}
