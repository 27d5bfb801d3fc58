package txnlog

import (
	"errors"
	"fmt"
	"io/fs"
)

// MaxNotesSize is the most bytes that [Log.SaveNotes] stores.
const MaxNotesSize = 1 << 20

type notesHeader struct{ Notes payload }

func (*notesHeader) format() (string, uint16) { return "ZNOT", 1 }

// SaveNotes atomically replaces the notes: up to [MaxNotesSize] opaque bytes that the next Open returns in
// [Recovered], and that survive [Quarantine]. Notes are not part of the history, so a failure to write their
// file does not fail the log.
func (l *Log) SaveNotes(notes []byte) error {
	if err := l.failure(); err != nil {
		return err
	}
	if len(notes) > MaxNotesSize {
		return fmt.Errorf("txnlog: notes of %d bytes are over the limit of %d", len(notes), MaxNotesSize)
	}
	scratch := l.scratchPath(incompleteFile)
	f, err := l.fs.Create(scratch)
	if err != nil {
		return wrap(err)
	}
	content := append(encodeHeader(&notesHeader{payloadOf(notes)}), notes...)
	err = closeAfter(f, writeAndSync(f, content, 0))
	if err == nil {
		err = l.fs.Rename(scratch, l.join(notesName))
	}
	if err != nil {
		_ = l.fs.Remove(scratch) // if this fails, the next Open removes it
		return wrap(err)
	}
	return l.fail(l.sync())
}

// ReadNotes returns the notes in dir without opening the log, or nil if they are missing or damaged.
func ReadNotes(dir string, o Options) ([]byte, error) {
	notes, err := directory{o.withDefaults().FS, dir}.notes()
	return notes, wrap(err)
}

func (r *recovery) readNotes() (err error) {
	r.recovered.Notes, err = r.notes()
	return err
}

func (d directory) notes() (notes []byte, err error) {
	path := d.join(notesName)
	f, err := d.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var h notesHeader
	_, err = readHeader(f, path, 0, &h)
	if err == nil {
		notes, err = h.Notes.read(f, path, headerSize(&h), MaxNotesSize)
	}
	return notes, closeAfter(f, unlessDamage(err))
}
