package txnlog

// makeDurable stores the verdict on the tail, and a new marker. It writes both
// copies of meta, which mends a bad one.
func (r *recovery) makeDurable() error {
	r.lastMarker = r.meta.Files.MarkerNumber
	for _, n := range r.files {
		if n.kind == markerFile {
			r.lastMarker = max(r.lastMarker, n.number)
		}
	}
	// Its sync also makes durable the names that a killed process left unsynced.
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

// resumeTail opens the tail for more batches, or else seals it. After a crash,
// pieces of a lost batch may lie beyond its end, under its salt. A tail of
// version 1 has no block size, so it is always sealed.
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

// upgradeMeta replaces a meta of version 1 by a rename, so that a program that
// knows only that version finds either its own file or one that it refuses.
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

// removeLeftovers keeps the spares that are wanted and the files of the history.
func (r *recovery) removeLeftovers() error {
	keepStrays := r.salvage && r.damage().Upto != 0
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
			r.scratch = max(r.scratch, n.number)
		}
		if n.kind == spareFile {
			err := r.with(f.path, func(spare File) (err error) {
				f.size, err = spare.Size()
				return err
			})
			if err != nil {
				return err
			}
			if needed[f.path] = r.wantsAsSpare(f.size); needed[f.path] {
				r.space.spares = append(r.space.spares, f.path)
			}
		}
		switch {
		case needed[f.path]:
		case keepStrays && n.kind == segmentFile && n.number <= r.meta.Segments:
			r.strays = append(r.strays, f)
		default:
			r.retired = append(r.retired, f)
		}
	}
	if r.meta.TailState == tailSealed {
		return r.tidyAfterSeal()
	}
	return r.sweep(r.sync)
}
