// Package mapsm is a minimal state machine for the Raft libraries, made as cheap as possible. It is a map whose
// keys and values point into the commands that wrote them.
package mapsm

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"sync"
	"unsafe"
)

// Caveat is the footnote for a figure that measures only this package.
const Caveat = "a bare map of the benchmark's own, with no part of the store involved"

// Append appends to dst the command that sets key to value.
func Append(dst []byte, key string, value []byte) []byte {
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(key)))
	return append(append(dst, key...), value...)
}

// Command is like Append, but returns a new buffer of the exact size.
func Command(key string, value []byte) []byte {
	return Append(make([]byte, 0, 2+len(key)+len(value)), key, value)
}

// Map is one replica's state. The lock is exported so that the caller can take it once for a whole batch.
type Map struct {
	sync.RWMutex
	m Snapshot
}

// New returns an empty Map.
func New() *Map { return &Map{m: Snapshot{}} }

// Apply applies a command. The caller must hold the lock, and must never modify cmd afterwards.
func (s *Map) Apply(cmd []byte) {
	n := int(binary.LittleEndian.Uint16(cmd))
	s.m[unsafe.String(&cmd[2], n)] = cmd[2+n:]
}

// Get returns nil for a missing key.
func (s *Map) Get(key string) []byte {
	s.RLock()
	v := s.m[key]
	s.RUnlock()
	return v
}

// Snapshot is the state at one moment.
type Snapshot map[string][]byte

// Snapshot returns a shallow copy of the map. The values are shared, which is safe because they are never modified.
func (s *Map) Snapshot() Snapshot {
	s.RLock()
	defer s.RUnlock()
	return maps.Clone(s.m)
}

// Save writes one length-prefixed command per key.
func (s Snapshot) Save(to io.Writer) error {
	w := bufio.NewWriter(to)
	var buf []byte
	for k, v := range s {
		buf = Append(binary.LittleEndian.AppendUint32(buf[:0], uint32(2+len(k)+len(v))), k, v)
		_, _ = w.Write(buf) // Flush reports any error
	}
	return w.Flush()
}

// Restore replaces the state with what Save wrote.
func (s *Map) Restore(from io.Reader) error {
	s.Lock()
	defer s.Unlock()
	clear(s.m)
	r := bufio.NewReader(from)
	for {
		var n uint32
		err := binary.Read(r, binary.LittleEndian, &n)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		cmd := make([]byte, n)
		if _, err := io.ReadFull(r, cmd); err != nil {
			return err
		}
		s.Apply(cmd)
	}
}
