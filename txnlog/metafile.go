package txnlog

import "sync"

// metaCopySize is the room of each of meta's two copies, and so the offset of the second.
const metaCopySize = 4 << 10

// A metaFile holds meta twice. A save writes and syncs one copy and then the other,
// so a power cut spoils at most one, and a save that has returned is in both.
// Whichever copy survives therefore has every promise.
type metaFile struct {
	path string
	file File

	// mu guards the rest, and is held while the file is written.
	mu    sync.Mutex
	saved meta
	// first is the copy that the next save begins with: never the only up-to-date one.
	first int64
	// failure ends all saving, since it may have left one copy bad.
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

// readCopy returns copy 0 or copy 1. A meta of version 1 has the Sequence zero.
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
	if !m.possible() {
		return m, damaged(f.path, offset, "its fields contradict each other")
	}
	m.identity, err = m.Identity.read(f.file, f.path, offset+headerSize(found), MaxIdentitySize)
	return m, err
}

// load takes the newer of the copies that can be read.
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
		return secondErr // not damage, since that copy may yet be good
	default:
		return firstErr
	}
	return nil
}

// findBadCopy reads both copies from the disk, and returns the first that is not good.
func (f *metaFile) findBadCopy() (i int64, found bool) {
	dropCache(f.file)
	for i := range int64(2) {
		if _, err := f.readCopy(i); err != nil {
			return i, true
		}
	}
	return 0, false
}

// save stores m, and passes the outcome of each sync through report. The caller holds mu.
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

// createMeta puts a new file in meta's place, by way of a scratch file.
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
