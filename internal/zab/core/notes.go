package core

import (
	"maps"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
)

// notesInterval is how often, in ticks, changes to Notes.Disks are saved.
const notesInterval = 100

// Notes are local hints that a node stores outside its log. They are not replicated. The driver saves them in the
// background, so no acknowledgement waits for them. If they are lost, the protocol is just as safe, but the node
// detects fewer of the operator's mistakes.
type Notes struct {
	// Cluster is the id of the node's ensemble, or of an ensemble that the node heard of while it was empty.
	Cluster uint64
	// StartedBackup is the cluster id of a backup from which, as the node has heard, an ensemble has already
	// started. It keeps the node from starting a second ensemble from that backup while some voters are missing.
	StartedBackup uint64
	// Repairable means that the ensemble has other voters, and that they can answer a [RepairRequest].
	Repairable bool
	// YieldedTo is the cluster id of the last rival that made the node stop serving, or 0.
	YieldedTo uint64
	// FormerVoters are the other voters of the ensemble that this directory was rescued from.
	FormerVoters []Address
	// Served is the disk id that the node had when it last had a link to a leader, and so could serve clients.
	Served uint64
	// Disks holds the furthest progress that each other voter's disk has reported. A disk that later reports less
	// has been rolled back (see rollback.go).
	Disks []DiskProgress
	// Listed holds Config.Peers as of the last start, by ascending id.
	Listed []ListedPeer
}

// A ListedPeer is an entry of Config.Peers, as it was at the last start.
type ListedPeer struct {
	ID   int
	Addr string
	// Edited means that the operator added or changed this entry when the node already had data. Overrides is the
	// address that the membership recorded at that time. An edited entry takes precedence over that recorded
	// address, but not over one that is recorded later. If the node's log had no address for the peer yet, Overrides
	// becomes the first one that the node learns of, which may well be older than the edit.
	Edited    bool
	Overrides string
}

// trackedNotes holds the notes, and tracks whether they need saving.
type trackedNotes struct {
	Notes
	changed bool // there is an unsaved change that can wait until the next notesInterval
	due     bool // the driver should save the notes now
}

// ParseNotes decodes stored notes. It returns empty notes if they cannot be decoded.
func ParseNotes(stored []byte) Notes {
	var notes Notes
	if err := new(msgpack.Codec).Decode(stored, &notes); err != nil {
		return Notes{}
	}
	return notes
}

// NotesDue reports whether the driver should save the notes now.
func (c *Core) NotesDue() bool { return c.notes.due }

// TakeNotes returns the notes to save, or nil if they have not changed.
func (c *Core) TakeNotes() []byte {
	n := &c.notes
	if !n.changed && !n.due {
		return nil
	}
	n.changed = false
	n.due = false
	return n.Encode()
}

// Encode returns the notes in the form that txnlog.Log.SaveNotes stores.
func (n *Notes) Encode() []byte { return new(msgpack.Codec).Append(nil, n) }

// NotesNotSaved reports that the driver could not save the notes from TakeNotes. They become due again within a
// few seconds.
func (c *Core) NotesNotSaved() { c.notes.changed = true }

// saveSoon makes the notes due if they have an unsaved change.
func (n *trackedNotes) saveSoon() { n.due = n.due || n.changed }

// setNote sets a field of n, and makes the notes due if that changes the field.
func setNote[T comparable](n *trackedNotes, field *T, value T) {
	if *field != value {
		*field = value
		n.due = true
	}
}

// updateNotes sets the notes that derive from the membership and the link.
func (c *Core) updateNotes() {
	n := &c.notes
	for i := range n.Listed {
		if l := &n.Listed[i]; l.Edited && l.Overrides == "" {
			setNote(n, &l.Overrides, c.recordedAddr(l.ID))
		}
	}
	if c.bootstrapCommitted() && !c.blockedByDamage() {
		m := c.history.committedMembership()
		setNote(n, &n.Cluster, m.Cluster)
		setNote(n, &n.Repairable, m.InForce.Protocol >= 2 && len(m.Voters) > 1)
	}
	if c.hasLink() {
		setNote(n, &n.Served, c.identity.Disk)
	}
}

// notePeerEdits updates Notes.Listed, and marks the entries of Config.Peers that the operator has changed since
// the last start.
func (c *Core) notePeerEdits() {
	n := &c.notes
	var listed []ListedPeer
	for _, id := range slices.Sorted(maps.Keys(c.Peers)) {
		i := slices.IndexFunc(n.Listed, func(l ListedPeer) bool { return l.ID == id && l.Addr == c.Peers[id] })
		if i >= 0 {
			listed = append(listed, n.Listed[i])
		} else {
			listed = append(listed, ListedPeer{
				ID:        id,
				Addr:      c.Peers[id],
				Edited:    c.history.last != 0,
				Overrides: c.recordedAddr(id),
			})
		}
	}
	if !slices.Equal(listed, n.Listed) {
		n.Listed = listed
		n.due = true
	}
}
