package txnlog

import "sync"

// metaCopySize is the size of each of meta's two copies, and therefore the offset of the second.
const metaCopySize = 4 << 10

// A metaFile holds two copies of meta. A save writes and syncs one copy and then the other. A power cut can
// therefore corrupt at most one copy, and a save that has returned is in both, so whichever copy survives
// has every promise that the replica has made.
type metaFile struct {
	path string
	file File

	// mu guards the remaining fields, and is held while the file is written.
	mu    sync.Mutex
	saved meta // what was last loaded or saved
	// first is the copy, 0 or 1, that the next save overwrites first. If only one copy is up to date, the save
	// must begin with the other copy, so that a power cut cannot corrupt the only good one.
	first int64
	// failure is the error of a failed save. That save may have corrupted one copy, so no more saves are
	// attempted: they could corrupt the other copy too.
	failure error
}

func (m *meta) encode() []byte {
	h := m.metaHeader
	h.Identity = payloadOf(m.identity)
	block := make([]byte, metaCopySize)
	n := copy(block, encodeHeader(&h))
	copy(block[n:], m.identity)
	return block
}

// readCopy returns copy 0 or copy 1. Sequence is zero if the file has format version 1.
func (f *metaFile) readCopy(i int64) (meta, error) {
	var m meta
	var old metaHeaderV1
	offset := i * metaCopySize
	found, err := readHeader(f.file, f.path, offset, &m.metaHeader, &old)
	if err != nil {
		return m, err
	}
	if found == &old {
		m.metaHeader = old.upgrade()
	}
	if !m.valid() {
		return m, damaged(f.path, offset, "its fields contradict each other")
	}
	m.identity, err = m.Identity.read(f.file, f.path, offset+headerSize(found), MaxIdentitySize)
	return m, err
}

// load sets f.saved to the newer of the valid copies.
func (f *metaFile) load() error {
	first, firstErr := f.readCopy(0)
	if isVersionError(firstErr) {
		return firstErr
	}
	second, secondErr := f.readCopy(1)
	switch {
	case isVersionError(secondErr):
		return secondErr
	case secondErr == nil && (firstErr != nil || second.Sequence > first.Sequence):
		f.saved = second
		f.first = 0
	case firstErr == nil:
		f.saved = first
		f.first = 1
	case asDamage(secondErr) == nil:
		return secondErr // an I/O error and not damage: the second copy may still be good
	default:
		return firstErr
	}
	return nil
}

// findBadCopy reads both copies from the disk, and returns the index of the first that is unreadable or
// invalid.
func (f *metaFile) findBadCopy() (i int64, found bool) {
	dropCache(f.file)
	for i := range int64(2) {
		if _, err := f.readCopy(i); err != nil {
			return i, true
		}
	}
	return 0, false
}

// save stores m, and passes the outcome of each sync through the function report, which may count the syncs. The
// caller holds mu.
func (f *metaFile) save(m meta, report func(error) error) error {
	if f.failure != nil {
		return f.failure
	}
	m.Sequence = f.saved.Sequence + 1
	block := m.encode()
	for _, i := range []int64{f.first, 1 - f.first} {
		if err := report(writeAndSync(f.file, block, i*metaCopySize)); err != nil {
			f.failure = err
			return err
		}
	}
	f.saved = m
	return nil
}

// createMeta writes m to a new file with the given temporary name, and durably renames that file to "meta".
func (d directory) createMeta(scratch string, m meta) error {
	path := d.join(scratch)
	f, err := d.fs.Create(path)
	if err != nil {
		return err
	}
	m.Sequence = 1
	m.Files.Meta, err = d.identify(path)
	if err == nil {
		block := m.encode()
		err = writeAndSync(f, append(block, block...), 0)
	}
	if err := closeAfter(f, err); err != nil {
		return err
	}
	if err := d.fs.Rename(path, d.join(metaName)); err != nil {
		return err
	}
	return d.sync()
}
