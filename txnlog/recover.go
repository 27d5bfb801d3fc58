package txnlog

import (
	"bytes"
	"slices"
)

// Recovered is what [Open] found.
type Recovered struct {
	// DiskID is random and never zero. It changes when the data is lost.
	DiskID uint64
	// Identity is what SetIdentity stored, or nil.
	Identity []byte
	// Copied says that the files are a copy of those that were written, and so
	// may lack later promises and records. It stays set until SetIdentity.
	Copied bool
	// Notes is what SaveNotes stored; nil if that is missing or damaged.
	Notes  []byte
	Epochs Epochs
	// Snapshot is the newest good snapshot from which the log is unbroken, or 0.
	Snapshot Zxid
	// Base is at most Snapshot. The records after it are verified and readable.
	Base Zxid
	// Ends holds the last zxid of each epoch among the records after Base,
	// ascending. If it is empty the history ends at Base, which is Snapshot.
	Ends []Zxid
	// Committed is the highest hint to Append that survived, at least Snapshot
	// and at most the last zxid.
	Committed Zxid
	// Controls holds the Control records after Snapshot.
	Controls []Record
	// Quarantined says that the directory once held data that was set aside.
	Quarantined bool
	// TornTail says that Open cut off a batch that was begun and not finished.
	TornTail bool
	// BadSnapshots describes the snapshots after Snapshot, which Open removed.
	// No history was lost with them, but the disk deserves a look.
	BadSnapshots []*DamageError
}

// A recovery is the work of Open. Its verdicts:
//
//	Found                                        Verdict
//	-------------------------------------------  ---------------------------
//	meta.quarantine                              finish the quarantine
//	no meta, and no segment or snapshot          start an empty log
//	no meta otherwise, or both copies bad        damage
//	the tail missing or shortened                damage
//	another segment missing, or its header bad   the chain starts after it
//	a segment newer than meta, with a batch      damage: meta is out of date
//	any other file that meta does not lead to    left by a crash: remove it
//	a bad snapshot                               try the next older, then zero
//	no good snapshot that the chain reaches      damage
//	a snapshot of a record that the log lacks    damage
//	a bad batch that meta or a header counts     damage
//	a bad batch with a later one behind it       damage
//	any other bad batch                          the end of the log: seal it
//
// Nothing is written until every check has passed.
type recovery struct {
	*Log
	files []fileName // by kind, then by zxid
	// gap is why the chain goes no further back; nil if it reaches the start.
	gap      *DamageError
	readOnly bool
}

func (l *Log) recover() error {
	r := recovery{Log: l}
	return r.run(r.listFiles, r.makeDurable, r.removeLeftovers)
}

// run does the checks, which write nothing, between list and the repairs.
func (r *recovery) run(list func() error, repairs ...func() error) error {
	checks := []func() error{list, r.readMeta, r.followChain, r.checkNewerSegments, r.chooseSnapshot, r.scanLog, r.detectCopy, r.readNotes}
	for _, step := range append(checks, repairs...) {
		if err := step(); err != nil {
			return err
		}
	}
	l := r.Log
	l.metaID = l.meta.Files.Meta
	found := &l.recovered
	found.Identity = bytes.Clone(l.meta.identity)
	found.Copied = l.meta.Copied
	found.DiskID, found.Epochs, found.Quarantined = l.meta.DiskID, l.meta.Epochs, l.meta.Quarantined
	found.Base, found.Ends, found.Committed = l.base, slices.Clone(l.ends), max(l.meta.Committed, found.Snapshot)
	return nil
}

// listFiles starts an empty log if one is due, and otherwise notes the files.
func (r *recovery) listFiles() error {
	names, err := r.fs.List(r.dir)
	switch {
	case err != nil:
		return err
	case slices.Contains(names, quarantineMetaName):
		return r.finishQuarantine(r.rand)
	}
	r.noteFiles(names)
	if slices.Contains(names, metaName) || hasHistory(names) {
		return nil
	}
	return r.createMeta(newMetaName, emptyMeta(slices.Contains(names, quarantineDirName), r.rand))
}

func (r *recovery) noteFiles(names []string) {
	for _, name := range names {
		if n, ok := parseName(name); ok {
			r.files = append(r.files, n)
		}
	}
}

func (r *recovery) readMeta() error {
	path := r.join(metaName)
	f, err := r.open(path)
	if err != nil {
		return err
	}
	r.metaFile.path = path
	r.metaFile.file = f
	if err := r.settle(f); err != nil {
		return err
	}
	if err := r.metaFile.load(); err != nil {
		return err
	}
	r.meta = r.metaFile.saved
	return nil
}

// settle makes what reading f shows the same as what is on the disk. A killed
// process may have left a write unsynced; and after a failed sync, Linux goes on
// showing pages that it has given up on writing. Writing them again instead would
// put at risk blocks that may hold acknowledged data.
func (r *recovery) settle(f File) error {
	if r.readOnly {
		return nil
	}
	if err := f.Sync(); err != nil {
		return err
	}
	dropCache(f)
	return nil
}

// followChain reads the headers of the segments, from the tail backwards.
func (r *recovery) followChain() error {
	for e := r.meta.Tail; e.Number != 0; {
		s := &segment{extent: e}
		s.path = r.path(e.name())
		var h segmentHeader
		err := r.with(s.path, func(f File) (err error) {
			if s.size, err = f.Size(); err != nil {
				return err
			}
			h, err = readSegmentHeader(f, s.path)
			return err
		})
		if err == nil && !h.describes(e) {
			err = damaged(s.path, 0, "the header is that of another segment")
		}
		if r.gap = asDamage(err); r.gap != nil && len(r.segments) > 0 {
			break
		}
		if err != nil {
			return err
		}
		r.segments, e = append(r.segments, s), h.Previous
	}
	slices.Reverse(r.segments)
	if tail := r.tail(); tail != nil && tail.size < r.meta.TailSize {
		return damaged(tail.path, tail.size, "the file has been shortened from %d bytes", r.meta.TailSize)
	}
	return nil
}

// checkNewerSegments makes sure that those unknown to meta were never used.
func (r *recovery) checkNewerSegments() error {
	for _, n := range r.files {
		if n.kind != segmentFile || n.number <= r.meta.Segments {
			continue
		}
		var used bool
		err := r.with(r.path(n), func(f File) (err error) {
			h, err := readSegmentHeader(f, r.path(n))
			if err != nil {
				return err
			}
			c := cursor{file: f, segment: h.extent(n, 0)}
			used, err = c.findHeader(c.segment.firstBatch(), c.segment.firstBatch()+1)
			return err
		})
		if used {
			return damaged(r.join(metaName), 0, "it is older than %q", n)
		}
		if err != nil && asDamage(err) == nil {
			return err
		}
	}
	return nil
}

// origin returns the zxid after which the chain of segments is unbroken.
func (r *recovery) origin() Zxid {
	if len(r.segments) == 0 {
		return r.meta.Tail.Last
	}
	return r.segments[0].After
}

// chooseSnapshot finds the newest good one that the chain reaches.
func (r *recovery) chooseSnapshot() error {
	origin := r.origin()
	for _, n := range r.files {
		if n.kind == snapshotFile && n.number == r.meta.Installs && n.zxid >= origin {
			r.snapshots = append(r.snapshots, &snapshot{sharedFile: sharedFile{path: r.path(n)}, zxid: n.zxid})
		}
	}
	found := &r.recovered
	for i, s := range slices.Backward(r.snapshots) {
		err := r.verify(s)
		if asDamage(err) == nil {
			found.Snapshot = s.zxid
			return err
		}
		r.snapshots, found.BadSnapshots = r.snapshots[:i], append(found.BadSnapshots, asDamage(err))
	}
	switch {
	case origin == 0:
		return nil
	case len(found.BadSnapshots) > 0:
		return found.BadSnapshots[0]
	case r.gap != nil:
		return damaged(r.gap.File, r.gap.Offset, "%s, and no snapshot covers the records up to %v", r.gap.Reason, origin)
	}
	installed := fileName{snapshotFile, origin, r.meta.Installs}
	return damaged(r.path(installed), 0, "the file is missing, and the log starts after it")
}
