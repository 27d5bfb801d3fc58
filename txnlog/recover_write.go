package txnlog

// makeDurable creates a new marker, and stores in meta where the tail ends. It writes both copies of meta,
// which also repairs a bad copy.
func (r *recovery) makeDurable() error {
	r.lastMarker = r.meta.Files.MarkerNumber
	for _, n := range r.files {
		if n.kind == markerFile {
			r.lastMarker = max(r.lastMarker, n.number)
		}
	}
	// createMarker syncs the directory, which also makes durable any names that a killed process left
	// unsynced.
	if err := r.createMarker(); err != nil {
		return err
	}
	if err := r.resumeTail(); err != nil {
		return err
	}
	r.publishTail()
	if r.meta.Sequence == 0 {
		return r.upgradeMeta()
	}
	return r.saveMeta()
}

// resumeTail reopens the tail for more batches if it was closed cleanly, is undamaged and has the current
// block size. Otherwise it seals the tail. A tail is never resumed after a crash, because pieces of a lost
// batch may lie beyond its end. They have the segment's salt, so they could later be mistaken for new batches.
// A tail of version 1 has no block size, so it is always sealed.
func (r *recovery) resumeTail() error {
	if r.meta.TailState != tailClosed || r.meta.Tail.BlockSize != r.blockSize || r.tail().damaged {
		r.meta.seal(r.meta.Tail)
		return nil
	}
	f, err := r.open(r.tail().path)
	if err != nil {
		return err
	}
	r.tailFile = f
	r.meta.TailState = tailOpen
	return nil
}

// upgradeMeta replaces a meta of version 1. It uses a rename, so that after a crash an older release finds
// either the intact old file or a complete new one, which it refuses.
func (r *recovery) upgradeMeta() error {
	old := r.metaFile.file
	r.metaFile.file = nil
	if err := old.Close(); err != nil {
		return err
	}
	if err := r.createMeta(newMetaName, r.meta); err != nil {
		return err
	}
	return r.readMeta()
}

// removeLeftovers removes the numbered files that are not part of the history. It keeps the spares that the
// log can use and, while a salvaged log is damaged, the orphaned segments.
func (r *recovery) removeLeftovers() error {
	keepOrphans := r.salvage && r.damage().Upto != 0
	needed := map[string]bool{}
	for _, s := range r.segments {
		needed[s.path] = true
	}
	for _, s := range r.snapshots {
		needed[s.path] = true
	}
	for _, n := range r.files {
		f := &sharedFile{path: r.path(n)}
		if n.kind == spareFile || n.kind == incompleteFile {
			r.lastScratch = max(r.lastScratch, n.number)
		}
		if n.kind == spareFile {
			kept, err := r.keepSpare(f)
			if err != nil {
				return err
			}
			needed[f.path] = kept
		}
		if needed[f.path] {
			continue
		}
		if keepOrphans && n.kind == segmentFile && n.number <= r.meta.Segments {
			r.orphans = append(r.orphans, f)
		} else {
			r.retired = append(r.retired, f)
		}
	}
	if r.meta.TailState == tailSealed {
		return r.cleanUpAfterSeal()
	}
	return r.freeRetired(r.sync)
}

// keepSpare sets f's size, and adds f to the log's spares if the log can use it.
func (r *recovery) keepSpare(f *sharedFile) (kept bool, err error) {
	err = r.withFile(f.path, func(spare File) (err error) {
		f.size, err = spare.Size()
		return err
	})
	if err != nil || !r.wantsAsSpare(f.size) {
		return false, err
	}
	r.spares.ready = append(r.spares.ready, f.path)
	return true, nil
}
