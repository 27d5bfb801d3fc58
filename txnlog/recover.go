package txnlog

import (
	"bytes"
	"slices"
)

// Recovered is what [Open] found. If [Options].Salvage has let it accept gaps, Ends,
// Committed and Controls leave out what is in them, but Ends has each gap's end.
type Recovered struct {
	// DiskID is random and never zero. It changes when the data is lost, and by SetIdentity.
	DiskID uint64
	// Identity is what SetIdentity stored, or nil.
	Identity []byte
	// Copied says that the files are a copy of those that were written, and so
	// may lack later promises and records. It stays set until SetIdentity.
	Copied bool
	// Notes is what SaveNotes stored; nil if that is missing or damaged.
	Notes  []byte
	Epochs Epochs
	// Snapshot is the newest good snapshot from which the log goes on, or 0.
	Snapshot Zxid
	// Base is at most Snapshot, or else it is [Damage].NoState. The records after
	// it are verified, and readable but for the gaps.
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
	// BadSnapshots describes the snapshots after Snapshot, which Open removed
	// unless Salvage is set. The disk deserves a look.
	BadSnapshots []*DamageError
}

// A recovery is the work of Open. Its verdicts:
//
//	Found                                        Verdict
//	-------------------------------------------  ---------------------------
//	meta.quarantine                              finish the quarantine
//	no meta, and no segment or snapshot          start an empty log
//	no meta otherwise, or both copies bad        damage
//	an open tail missing or shortened            damage: the end is unknown
//	an open tail of which nothing verifies       damage: the end is unknown
//	a snapshot of a record that the log lacks    damage: the end is unknown
//	a segment newer than meta, with a batch      damage: meta is out of date
//	any other file that meta does not lead to    left by a crash: remove it
//	a bad snapshot                               try the next older, then zero
//	no good snapshot, and no log from zero       no state
//	another segment missing or shortened         a gap
//	both copies of a segment's header bad        the chain is broken there
//	a bad batch that meta or a header counts     a gap
//	a bad batch with a later one behind it       a gap
//	any other bad batch                          the end of the log: seal it
//
// A gap or a broken chain at or below the snapshot only raises the base. Above it,
// and like a lack of state, they are damage unless Salvage is set.
//
// Nothing is written until every check has passed.
type recovery struct {
	*Log
	readOnly, salvage bool

	files []fileName // by kind, then by zxid
	// broken is why the chain goes no further back; nil if it reaches the start.
	broken *DamageError
}

func (l *Log) recover(salvage bool) error {
	r := recovery{Log: l, salvage: salvage}
	return r.run(r.listFiles, r.makeDurable, r.removeLeftovers)
}

// run does the checks, which write nothing, between list and the repairs.
func (r *recovery) run(list func() error, repairs ...func() error) error {
	checks := []func() error{
		list, r.readMeta, r.chooseSnapshot, r.followChain, r.checkNewerSegments, r.reachSnapshot, r.scanLog,
		r.detectCopy, r.readNotes,
	}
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

// chooseSnapshot finds the newest good one.
func (r *recovery) chooseSnapshot() error {
	for _, n := range r.files {
		if n.kind == snapshotFile && n.number == r.meta.Installs {
			r.snapshots = append(r.snapshots, &snapshot{sharedFile: sharedFile{path: r.path(n)}, zxid: n.zxid})
		}
	}
	found := &r.recovered
	for _, s := range slices.Backward(r.snapshots) {
		err := r.verify(s)
		if asDamage(err) == nil {
			found.Snapshot = s.zxid
			return err
		}
		found.BadSnapshots = append(found.BadSnapshots, asDamage(err))
	}
	return nil
}
