package main

import (
	"bytes"
	"io"

	sm "github.com/lni/dragonboat/v4/statemachine"

	"github.com/zooid/zooid/internal/bench/mapsm"
)

// A machine adapts the map to dragonboat. It implements the concurrent kind of state machine, because dragonboat
// updates that kind in batches.
type machine struct{ state *mapsm.Map }

func (m machine) Update(entries []sm.Entry) ([]sm.Entry, error) {
	m.state.Lock()
	for i := range entries {
		m.state.Apply(bytes.Clone(entries[i].Cmd)) // the API forbids keeping Cmd
	}
	m.state.Unlock()
	return entries, nil
}

func (m machine) Lookup(key any) (any, error) { return m.state.Get(key.(string)), nil }

func (m machine) PrepareSnapshot() (any, error) { return m.state.Snapshot(), nil }

func (m machine) Close() error { return nil }

func (m machine) SaveSnapshot(s any, w io.Writer, _ sm.ISnapshotFileCollection, _ <-chan struct{}) error {
	return s.(mapsm.Snapshot).Save(w)
}

func (m machine) RecoverFromSnapshot(r io.Reader, _ []sm.SnapshotFile, _ <-chan struct{}) error {
	return m.state.Restore(r)
}
