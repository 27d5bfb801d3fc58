package txnlog

// Epochs are a replica's promises to its leaders.
type Epochs struct {
	// Accepted is the highest epoch promised, and Current that of the last
	// leader whose history was taken over in full.
	Accepted, Current uint32
}

// meta is the root of all that is stored: a file counts only if meta leads to
// it.
type meta struct {
	metaHeader
	identity []byte
}

type metaHeader struct {
	// Sequence counts the saves, and so tells which copy is newer.
	Sequence    uint64
	DiskID      uint64
	Epochs      Epochs
	Quarantined bool
	// Installs is in the name of every snapshot of this history. Raising it
	// disowns all the old ones at once.
	Installs uint64
	// Segments is the highest number that a segment has had.
	Segments uint64
	// Invariant: Committed <= Tail.Last.
	Committed Zxid
	// Tail is the newest segment, as far as it is known to be whole. If there
	// is none, only its Last is set.
	Tail      extent
	TailState tailState
	// TailSize is the length of the tail's file, and TailPrepared whether that
	// was a spare. Both are zero once it is sealed.
	TailSize     int64
	TailPrepared bool
	// Floor is the zxid up to which the log has given up its records.
	Floor Zxid

	Files fileIDs
	// Copied is set from the Open that notices a copy until SetIdentity.
	Copied   bool
	Identity payload
}

func (*metaHeader) format() (string, uint16) { return "ZMET", 2 }

type tailState uint8

const (
	tailSealed tailState = iota // it ends at Tail.End for good
	tailOpen                    // batches may follow Tail.End
	tailClosed                  // the clean-close mark: none follow yet
)

// possible reports whether a log can have written m. Its checksum says only that somebody did.
func (m *meta) possible() bool {
	sealed := m.TailState == tailSealed && m.TailSize == 0
	open := (m.TailState == tailOpen || m.TailState == tailClosed) && m.Tail.Number != 0
	return (sealed || open) && m.Tail.possible() && m.Tail.Number <= m.Segments && m.Committed <= m.Tail.Last
}

// seal makes tail the end of the log, so that the next Append starts a segment.
func (m *meta) seal(tail extent) {
	m.Tail, m.TailState, m.TailSize, m.TailPrepared = tail, tailSealed, 0, false
	m.Committed = min(m.Committed, tail.Last)
}

// emptyMeta returns that of an empty log, with a new disk id.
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

// saveMeta stores the log lane's meta.
func (l *Log) saveMeta() error {
	l.metaFile.mu.Lock()
	defer l.metaFile.mu.Unlock()
	l.mu.Lock()
	l.meta.Floor = l.floor
	l.mu.Unlock()
	return l.metaFile.save(l.meta, l.countSync)
}

// saveMetaAside stores m from outside the log lane. The caller holds metaFile.mu.
func (l *Log) saveMetaAside(m meta) error {
	return l.fail(l.metaFile.save(m, func(err error) error { return err }))
}

// recordRepairs stores what the next Open needs in order to judge known damage as
// this log does: the floor, and that the tail's damaged batches were whole, or else
// the last would pass for an unfinished write. Any lane may call it.
func (l *Log) recordRepairs() error {
	l.metaFile.mu.Lock()
	defer l.metaFile.mu.Unlock()
	m := l.metaFile.saved

	l.mu.Lock()
	failed := l.err != nil
	m.Floor = l.floor
	tail := l.tail()
	if tail != nil && m.TailState == tailOpen && tail.Number == m.Tail.Number {
		uncounted := l.floor > m.Tail.Last || l.flawAbove(m.Tail.Last) != nil
		if uncounted && tail.End > m.Tail.End {
			m.Tail = tail.extent
		}
	}
	l.mu.Unlock()

	if failed || m.metaHeader == l.metaFile.saved.metaHeader {
		return nil
	}
	return l.saveMetaAside(m)
}
