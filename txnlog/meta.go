package txnlog

// Epochs are a replica's promises to its leaders.
type Epochs struct {
	// Accepted is the highest epoch that the replica has promised to follow. Current is the epoch of the
	// last leader whose whole history the replica has adopted.
	Accepted, Current uint32
}

// meta is the root of the stored data. A segment or snapshot is part of the history only if meta refers to
// it, directly or through the chain of segment headers.
type meta struct {
	metaHeader
	identity []byte
}

// metaHeader holds the fixed-size fields of meta.
type metaHeader struct {
	// Sequence counts the saves. It tells which of the two copies is newer.
	Sequence    uint64
	DiskID      uint64
	Epochs      Epochs
	Quarantined bool
	// Installs counts the installs, and is part of the name of every snapshot of this history. Incrementing
	// it invalidates all the older snapshots atomically.
	Installs uint64
	// Segments is the highest number that a segment has had. The next segment takes the number after it.
	Segments uint64
	// Committed is the highest commit hint (see [Log.Append]). Invariant: Committed <= Tail.Last.
	Committed Zxid
	// Tail is the part of the newest segment that is known to be complete. If there is no segment, only
	// Tail.Last is set.
	Tail      extent
	TailState tailState
	// TailSize is the length of the tail's file, and TailPrepared reports whether that file was a spare.
	// Both are zero once the tail is sealed.
	TailSize     int64
	TailPrepared bool
	// Floor is the zxid up to which Purge has discarded records.
	Floor Zxid

	Files fileIDs
	// Copied is set by the Open that notices a copy, and stays set until SetIdentity. Identity holds the size and
	// checksum of the identity bytes that follow the header.
	Copied   bool
	Identity payload
}

func (*metaHeader) format() (string, uint16) { return "ZMET", 2 }

// A tailState says whether the tail's file may hold batches after Tail.End, and may receive more.
type tailState uint8

const (
	tailSealed tailState = iota // the tail ends at Tail.End, and the next batch starts a new segment
	tailOpen                    // the file may hold batches after Tail.End
	tailClosed                  // after a clean Close: the tail ends at Tail.End, and Open may reopen it
)

// valid reports whether m's fields are consistent with each other. A correct checksum does not guarantee
// that.
func (m *meta) valid() bool {
	sealed := m.TailState == tailSealed && m.TailSize == 0
	open := (m.TailState == tailOpen || m.TailState == tailClosed) && m.Tail.Number != 0
	return (sealed || open) && m.Tail.valid() && m.Tail.Number <= m.Segments && m.Committed <= m.Tail.Last
}

// seal makes the given extent the tail and marks it as sealed, so that the next Append starts a new segment.
func (m *meta) seal(tail extent) {
	m.Tail = tail
	m.TailState = tailSealed
	m.TailSize = 0
	m.TailPrepared = false
	m.Committed = min(m.Committed, tail.Last)
}

// emptyMeta returns the meta of an empty log, with a new disk id.
func emptyMeta(quarantined bool, rand func() uint64) meta {
	return meta{metaHeader: metaHeader{DiskID: max(rand(), 1), Quarantined: quarantined}}
}

// SetEpochs stores e atomically, with two writes and two syncs. If e is stored
// already it does nothing.
func (l *Log) SetEpochs(e Epochs) error {
	if err := l.failure(); err != nil {
		return err
	}
	if e == l.meta.Epochs {
		return nil
	}
	l.meta.Epochs = e
	return l.fail(l.saveMeta())
}

// saveMeta stores the log writer's meta, with the current floor.
func (l *Log) saveMeta() error {
	l.metaFile.mu.Lock()
	defer l.metaFile.mu.Unlock()
	l.mu.Lock()
	l.meta.Floor = l.floor
	l.mu.Unlock()
	return l.metaFile.save(l.meta, l.countSync)
}

// saveMetaUncounted stores m for a caller other than the log writer, so its syncs are not counted in Syncs.
// The caller holds metaFile.mu.
func (l *Log) saveMetaUncounted(m meta) error {
	return l.fail(l.metaFile.save(m, func(err error) error { return err }))
}

// saveDamageState stores the two facts that the next Open needs in order to interpret known damage
// correctly. One is the floor, below which damage no longer matters. The other is the current end of the
// tail, which is stored only if batches appended since the last save are damaged. Without it, Open would mistake a
// damaged last batch for an unfinished write, and discard the batch. All three kinds of caller (see [Log]) may call
// saveDamageState.
func (l *Log) saveDamageState() error {
	l.metaFile.mu.Lock()
	defer l.metaFile.mu.Unlock()
	m := l.metaFile.saved

	l.mu.Lock()
	failed := l.err != nil
	m.Floor = l.floor
	tail := l.tail()
	if tail != nil && m.TailState == tailOpen && tail.Number == m.Tail.Number {
		damagedSinceSave := l.floor > m.Tail.Last || l.damageAbove(m.Tail.Last) != nil
		if damagedSinceSave && tail.End > m.Tail.End {
			m.Tail = tail.extent
		}
	}
	l.mu.Unlock()

	if failed || m.metaHeader == l.metaFile.saved.metaHeader {
		return nil
	}
	return l.saveMetaUncounted(m)
}
