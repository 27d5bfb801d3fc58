package store

import (
	"iter"

	"github.com/zooid/zooid/internal/client/backend"
)

// Zxid returns the zxid of the last record applied.
func (s *Store) Zxid() (zxid int64) {
	s.View(func(v *View) { zxid = v.Machine.Zxid })
	return zxid
}

// Description returns the data of /zookeeper/config.
func (s *Store) Description() (text string) {
	s.View(func(v *View) { text = v.Description() })
	return text
}

// Counts says how much a store holds. Znodes and Sessions are those of the whole ensemble, and
// Watches those of this node.
type Counts struct{ Znodes, Sessions, Watches int }

// Counts returns the present counts.
func (s *Store) Counts() (counts Counts) {
	s.View(func(v *View) {
		counts = Counts{Znodes: v.Machine.Tree.Len(), Sessions: v.Machine.Sessions.Len(), Watches: v.watches.Len()}
	})
	return counts
}

// Watches yields each watch on this node, with the id of its session.
func (v *View) Watches() iter.Seq2[int64, backend.Watch] {
	return func(yield func(int64, backend.Watch) bool) {
		for sub := range v.watches.Watchers() {
			for path, mode := range v.watches.Watches(sub) {
				if !yield(sub.client.SessionID, backend.Watch{Path: path, Mode: mode}) {
					return
				}
			}
		}
	}
}
