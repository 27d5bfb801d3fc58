package session

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
)

const formatVersion = 1

// A View is a copy of the session table at one moment. It may be used while the tracker changes.
type View struct{ table table }

// A table is the stored form of the session table: an eight-byte length, followed by that many bytes of
// msgpack. Its fields, and those of [Session], must not be reordered.
type table struct {
	Version  int
	Serials  []serial
	Sessions []Session
}

// A serial records the low 56 bits of the last session id that a server issued.
type serial struct {
	Server uint8
	Last   int64
}

// Freeze returns a view of the table.
func (t *Tracker) Freeze() *View {
	v := &View{table{Version: formatVersion, Sessions: make([]Session, 0, len(t.byID))}}
	for _, server := range slices.Sorted(maps.Keys(t.serials)) {
		v.table.Serials = append(v.table.Serials, serial{server, t.serials[server]})
	}
	for _, r := range t.byID {
		v.table.Sessions = append(v.table.Sessions, r.Session)
	}
	return v
}

// Sessions returns the sessions in order of id.
func (v *View) Sessions() []Session {
	return slices.SortedFunc(slices.Values(v.table.Sessions), compareByID)
}

// WriteTo writes the view in the form that [Load] reads.
func (v *View) WriteTo(w io.Writer) (int64, error) {
	sorted := v.table
	sorted.Sessions = v.Sessions()
	encoded := new(msgpack.Codec).Append(make([]byte, 8), &sorted)
	binary.BigEndian.PutUint64(encoded, uint64(len(encoded)-8))
	n, err := w.Write(encoded)
	return int64(n), err
}

// Load reads what [View.WriteTo] wrote. It does not consume any bytes that follow.
func Load(r io.Reader) (*Tracker, error) {
	stored, err := readTable(r)
	if err != nil {
		return nil, fmt.Errorf("reading the sessions: %w", err)
	}
	t := NewTracker()
	for _, s := range stored.Serials {
		t.serials[s.Server] = s.Last
	}
	for _, s := range stored.Sessions {
		if t.byID[s.ID] != nil || t.byToken[s.Token] != nil {
			return nil, fmt.Errorf("reading the sessions: session %#x appears twice", uint64(s.ID))
		}
		t.insert(s)
	}
	return t, nil
}

func readTable(r io.Reader) (stored table, err error) {
	var length int64
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return stored, err
	}
	encoded, err := io.ReadAll(io.LimitReader(r, length))
	if err != nil {
		return stored, err
	}
	if int64(len(encoded)) != length {
		return stored, io.ErrUnexpectedEOF
	}
	if err := new(msgpack.Codec).Decode(encoded, &stored); err != nil {
		return stored, err
	}
	if stored.Version != formatVersion {
		return stored, fmt.Errorf("format %d is not known to this release, which reads %d", stored.Version, formatVersion)
	}
	return stored, nil
}
