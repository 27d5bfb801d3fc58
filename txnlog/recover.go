package txnlog

import (
	"bytes"
	"slices"
)

// Recovered describes what [Open] found. If [Options].Salvage let Open accept gaps, then Ends, Committed and
// Controls do not reflect the records inside the gaps, except that Ends accounts for each gap's last zxid.
type Recovered struct {
	// DiskID is random and never zero. It changes when the data is lost, and when SetIdentity sets it.
	DiskID uint64
	// Identity is what SetIdentity stored, or nil.
	Identity []byte
	// Copied reports that the files are a copy of the ones that the log wrote, so they may lack later
	// promises and records. It stays set until SetIdentity.
	Copied bool
	// Notes is what SaveNotes stored; nil if that is missing or damaged.
	Notes  []byte
	Epochs Epochs
	// Snapshot is the zxid of the newest good snapshot, from which the log continues, or 0.
	Snapshot Zxid
	// Base is the log's base. The records after it have been verified, and are readable except for any gaps.
	// Base is at most Snapshot, unless the state is lost, in which case it equals [Damage].NoState.
	Base Zxid
	// Ends holds the last zxid of each epoch among the records after Base, in ascending order. If it is
	// empty, the history ends at Base, which then equals Snapshot.
	Ends []Zxid
	// Committed is the highest commit hint that [Log.Append] stored durably. It is at least Snapshot and at most
	// the last zxid.
	Committed Zxid
	// Controls holds the Control records after Snapshot.
	Controls []Record
	// Quarantined reports that the directory once held a log that [Quarantine] set aside.
	Quarantined bool
	// TornTail reports that Open discarded a partly written batch.
	TornTail bool
	// BadSnapshots describes the damaged snapshots that are newer than Snapshot. Open has removed them,
	// unless Salvage is set. They suggest that the disk should be checked.
	BadSnapshots []*DamageError
}

// A recovery holds the state of one Open. The table shows how it handles each finding. An open tail is one that
// was neither sealed nor closed cleanly (see [tailOpen]), so it may hold batches that meta does not record.
//
//	Finding                                        Outcome
//	---------------------------------------------  -----------------------------------
//	meta.quarantine                                finish the quarantine
//	no meta, and no segment or snapshot            start an empty log
//	no meta otherwise, or both copies bad          damage
//	an open tail missing or shortened              damage: the end is unknown
//	an open tail with no valid header or batch     damage: the end is unknown
//	a snapshot of a record that the log lacks      damage: the end is unknown
//	a segment newer than meta, with a batch        damage: meta is out of date
//	any other file that meta does not refer to     left by a crash: remove it
//	a bad snapshot                                 try an older one, or else the log from zxid zero
//	no good snapshot, and no log from zxid zero    the state is lost
//	another segment missing or shortened           a gap
//	both copies of a segment's header bad          the chain is broken there
//	a bad batch before a segment's recorded end    a gap
//	a bad batch followed by a later batch          a gap
//	any other bad batch                            the end of the log: seal the tail
//
// A gap or a broken chain at or below the snapshot only raises the base. A gap or a broken chain above the
// snapshot, and a lost state, make Open fail unless Salvage is set. The outcomes marked "damage" always make
// it fail.
//
// Recovery writes nothing to an existing log until every check has passed.
type recovery struct {
	*Log
	readOnly, salvage bool

	files []fileName // the numbered files, sorted by kind and then by zxid
	// broken is the damage at which the chain of segments ends, or nil if the chain reaches the start of the
	// history.
	broken *DamageError
}

func (l *Log) recover(salvage bool) error {
	r := recovery{Log: l, salvage: salvage}
	return r.run(r.listFiles, r.makeDurable, r.removeLeftovers)
}

// run performs a recovery, and fills in r.recovered. It calls the first function to list the files, then runs the
// checks, which write nothing, and then calls the remaining functions, which may write.
func (r *recovery) run(list func() error, writes ...func() error) error {
	checks := []func() error{
		list, r.readMeta, r.chooseSnapshot, r.followChain, r.checkNewerSegments, r.reachSnapshot, r.scanLog,
		r.detectCopy, r.readNotes,
	}
	for _, step := range append(checks, writes...) {
		if err := step(); err != nil {
			return err
		}
	}
	l := r.Log
	l.metaID = l.meta.Files.Meta
	found := &l.recovered
	found.Identity = bytes.Clone(l.meta.identity)
	found.Copied = l.meta.Copied
	found.DiskID = l.meta.DiskID
	found.Epochs = l.meta.Epochs
	found.Quarantined = l.meta.Quarantined
	found.Base = l.base
	found.Ends = slices.Clone(l.ends)
	found.Committed = max(l.meta.Committed, found.Snapshot)
	return nil
}

// listFiles fills r.files. It starts an empty log if the directory holds no log. If it finds an unfinished
// quarantine, it finishes that, which also leaves an empty log.
func (r *recovery) listFiles() error {
	names, err := r.fs.List(r.dir)
	switch {
	case err != nil:
		return err
	case slices.Contains(names, quarantineMetaName):
		return r.finishQuarantine(r.rand)
	}
	r.addFiles(names)
	if slices.Contains(names, metaName) || hasHistory(names) {
		return nil
	}
	return r.createMeta(newMetaName, emptyMeta(slices.Contains(names, quarantineDirName), r.rand))
}

func (r *recovery) addFiles(names []string) {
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
	if err := r.syncAndDropCache(f); err != nil {
		return err
	}
	if err := r.metaFile.load(); err != nil {
		return err
	}
	r.meta = r.metaFile.saved
	return nil
}

// syncAndDropCache ensures that later reads of f return what is on the disk. The sync covers writes that a
// killed process left unsynced. Dropping the cache covers an earlier failed sync, after which Linux keeps
// returning cached pages that it will never write. Writing those pages again would also make the cache and the disk
// agree, but would endanger blocks that may hold acknowledged records.
func (r *recovery) syncAndDropCache(f File) error {
	if r.readOnly {
		return nil
	}
	if err := f.Sync(); err != nil {
		return err
	}
	dropCache(f)
	return nil
}

// chooseSnapshot lists the snapshots of this history, and verifies them from the newest until one is good.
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
