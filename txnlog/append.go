package txnlog

import "fmt"

// maxIdleBuffer is the largest encoding buffer that is kept for the next batch.
const maxIdleBuffer = 16 << 20

// Append adds records to the log atomically. It takes one sync, or more if it starts a new segment. Each
// record must follow the one before it (see [Zxid.Follows]).
//
// The argument committed is the commit hint: the zxid up to which the caller knows records to be committed. The
// next Open returns it in [Recovered]. It is capped at the last record, and is stored even if there are no records.
//
// After [ErrDiskFull], the log writer must either repeat the Append or call Close. If the process crashes instead,
// the next Open may or may not find the records.
func (l *Log) Append(records []Record, committed Zxid) error {
	if err := l.failure(); err != nil {
		return err
	}
	previous := l.meta.Tail.Last
	if len(records) == 0 {
		return l.saveCommitted(min(committed, previous))
	}
	if i := firstGap(previous, records); i >= 0 {
		if i > 0 {
			previous = records[i-1].Zxid
		}
		return fmt.Errorf("txnlog: record %v does not follow %v", records[i].Zxid, previous)
	}
	last := records[len(records)-1].Zxid
	committed = max(l.meta.Committed, min(committed, last))
	b := encodeBatch(l.buffer, previous, committed, records)
	if len(b) > maxBatchSize {
		return fmt.Errorf("txnlog: a batch of %d bytes is over the limit of %d", len(b), maxBatchSize)
	}
	b = b.pad(l.blockSize)
	if cap(b) <= maxIdleBuffer {
		l.buffer = b
	}
	if err := l.countSync(l.writeBatch(b, records[0].Zxid)); err != nil {
		return l.failUnlessFull(err)
	}
	start := position{l.meta.Tail.End, previous}
	l.meta.Tail.End += int64(len(b))
	l.written.Add(int64(len(b)))
	l.meta.Tail.Last = last
	l.meta.Committed = committed

	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail().addToIndex(start)
	if records[0].Zxid.Epoch() != last.Epoch() {
		for i := range records {
			l.ends.add(records[i].Zxid)
		}
	}
	l.ends.add(last)
	l.publishTail()
	return nil
}

// saveCommitted stores a commit hint in meta, for an Append that has no batch to carry it.
func (l *Log) saveCommitted(committed Zxid) error {
	if committed <= l.meta.Committed {
		return nil
	}
	l.meta.Committed = committed
	return l.fail(l.saveMeta())
}

// tail returns the newest segment, or nil. The caller holds mu.
func (l *Log) tail() *segment {
	if len(l.segments) == 0 {
		return nil
	}
	return l.segments[len(l.segments)-1]
}

func (l *Log) tailIsDamaged() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	tail := l.tail()
	return tail != nil && tail.damaged
}

// publishTail copies the end of the log from l.meta, which only the log writer may read, to the fields that the
// other callers see. The caller holds mu.
func (l *Log) publishTail() {
	if tail := l.tail(); tail != nil {
		tail.extent = l.meta.Tail
	}
	l.last = l.meta.Tail.Last
	l.spares.tailHasSpace = l.meta.TailPrepared && l.meta.Tail.End < l.meta.TailSize/2
}

// writeBatch writes and syncs b, which begins at the given zxid. It starts a new segment if b does not fit in
// the tail, or if the tail is a sparse file and a spare, which syncs faster, has become available.
func (l *Log) writeBatch(b batch, first Zxid) error {
	size := int64(len(b))
	fits := l.meta.Tail.End+size <= l.meta.TailSize
	if !fits || !l.meta.TailPrepared {
		if spare := l.takeSpare(); spare != "" || !fits {
			if err := l.startSegment(spare, first, size); err != nil {
				// The old tail's file is closed by now, so a second attempt must start a segment too.
				l.meta.seal(l.meta.Tail)
				return err
			}
		}
	}
	b.bindTo(l.meta.Tail)
	if l.appender == nil {
		l.appender = newAppender(l.tailFile, &l.directBuffer)
	}
	_, err := l.appender.WriteAt(b, l.meta.Tail.End)
	l.partialBatch = err != nil
	if err != nil {
		return markIfFull(err)
	}
	return l.tailFile.Sync()
}

// startSegment creates a new tail with space for a batch of the given size. It reuses the spare file at the
// given path, or creates a file if that path is "". No batch is written to the segment until meta names it, so
// recovery can safely discard a segment that is newer than meta.
func (l *Log) startSegment(spare string, first Zxid, batchSize int64) error {
	previous := l.meta.Tail
	s := &segment{extent: extent{
		Number:    l.meta.Segments + 1,
		Salt:      l.rand() | 1, // never zero, so that unwritten space cannot match
		First:     first,
		After:     previous.Last,
		Last:      previous.Last,
		BlockSize: l.blockSize,
	}}
	s.End = s.firstBatch()
	s.path = l.path(s.name())
	s.size = max(l.segmentSize, s.End+batchSize)
	if err := l.createTailFile(s, spare); err != nil {
		return markIfFull(err)
	}
	h := segmentHeader{Salt: s.Salt, BlockSize: s.BlockSize, Previous: previous}
	if _, err := l.tailFile.WriteAt(h.encode(), 0); err != nil {
		return markIfFull(err)
	}
	if err := l.countSync(l.tailFile.Sync()); err != nil {
		return err
	}
	if err := l.syncCounted(); err != nil {
		return err
	}
	l.meta.Segments = s.Number
	l.meta.Tail = s.extent
	l.meta.TailState = tailOpen
	l.meta.TailSize = s.size
	l.meta.TailPrepared = spare != ""
	if err := l.identifyTail(); err != nil {
		return err
	}
	if err := l.saveMeta(); err != nil {
		return err
	}
	// Trim the old tail while it is still last in l.segments, where Purge cannot remove it.
	if err := l.trimTail(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = append(l.segments, s)
	l.spares.prepareFailed = false
	l.publishTail()
	return nil
}

func (l *Log) createTailFile(s *segment, spare string) error {
	if err := l.closeTail(); err != nil {
		return err
	}
	open := l.fs.Create
	if spare != "" {
		if err := l.fs.Rename(spare, s.path); err != nil {
			return err
		}
		open = l.fs.Open
	}
	f, err := open(s.path)
	if err != nil {
		return err
	}
	l.tailFile = f
	return f.Truncate(s.size)
}
