package core

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/txnlog"
)

// A vote belongs to a disk, because the disk holds the promises. A copy of a disk may have
// forgotten some, and its original may still be running, so a copy must never vote under
// the original's id. A node therefore gives its disk a new id whenever it may be a copy:
//
//   - its files are not the ones that it wrote;
//   - it starts at another address, as the clone of a whole machine does;
//   - a peer remembers it further along than it is (see notes.go).
//
// The node keeps its data. It counts again once the leader has admitted the new id, or
// when every voter is present to regroup (see founding.go).

const (
	maxFormerDisks = 8
	maxRuns        = 16
)

// An Identity is what a disk knows of its own past. It is stored beside the epochs.
type Identity struct {
	Disk uint64
	// Node, if not zero, is the only id that may start on a restored directory.
	Node int
	// AddrHash is a hash of the address that the node last ran at, or 0.
	AddrHash uint64
	// Former holds the ids that the disk had before, newest first.
	Former []FormerDisk
	// Starts counts the node's starts, and Runs holds the Config.Run of the latest, newest first.
	Starts uint64
	Runs   []uint64
}

// A FormerDisk is an id that a disk has given up.
type FormerDisk struct {
	Disk, AddrHash uint64
	// Copied is false if the id was given up only because the address changed.
	Copied bool
}

// Encode returns the form that txnlog.Log.SetIdentity stores.
func (id *Identity) Encode() []byte { return new(msgpack.Codec).Append(nil, id) }

// ReadIdentity returns the identity that a log holds.
func ReadIdentity(stored txnlog.Recovered) (Identity, error) {
	var id Identity
	if len(stored.Identity) > 0 {
		if err := new(msgpack.Codec).Decode(stored.Identity, &id); err != nil {
			return id, fmt.Errorf("reading the disk's identity: %w", err)
		}
	}
	id.Disk = stored.DiskID
	return id, nil
}

// DescendsFrom reports whether the disk has or once had the given id.
func (id *Identity) DescendsFrom(disk uint64) bool {
	return id.Disk == disk || slices.ContainsFunc(id.Former, func(f FormerDisk) bool { return f.Disk == disk })
}

// uncopied returns the former ids that these very files have had.
func (id *Identity) uncopied() []FormerDisk {
	if i := slices.IndexFunc(id.Former, func(f FormerDisk) bool { return f.Copied }); i >= 0 {
		return id.Former[:i]
	}
	return id.Former
}

// movedFrom reports whether the disk gave up the given id only because its address changed.
func (id *Identity) movedFrom(disk uint64) bool {
	return slices.ContainsFunc(id.uncopied(), func(f FormerDisk) bool { return f.Disk == disk })
}

// renamed returns the identity with another disk id.
func (id Identity) renamed(disk uint64, copied bool) Identity {
	former := []FormerDisk{{Disk: id.Disk, AddrHash: id.AddrHash, Copied: copied}}
	for _, f := range id.Former {
		if f.Disk != disk && len(former) < maxFormerDisks {
			former = append(former, f)
		}
	}
	id.Disk = disk
	id.Former = former
	return id
}

// hashOf never returns 0.
func hashOf(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // it never fails
	return h.Sum64() | 1
}

func (c *Core) newDiskID() uint64 { return hashOf(fmt.Sprint(c.Run, c.identity.Disk)) }

// diskIDAt gives a disk that returns to an earlier address the id that it had there, so
// that the operator can undo a move.
func (c *Core) diskIDAt(place uint64) uint64 {
	for _, f := range c.identity.uncopied() {
		if f.AddrHash == place {
			return f.Disk
		}
	}
	return c.newDiskID()
}

// identify sets the identity for this run from the stored one.
func (c *Core) identify(stored txnlog.Recovered) (err error) {
	if c.identity, err = ReadIdentity(stored); err != nil {
		return err
	}
	if owner := c.owner(); owner != 0 && owner != c.ID {
		return &WrongNodeError{Owner: owner}
	}
	id := &c.identity
	// A voter that was not in its own list ran at its recorded address.
	if addr := dialable(c.recordedAddr(c.ID)); id.AddrHash == 0 && id.Starts > 0 && addr != "" {
		id.AddrHash = hashOf(addr)
	}
	place := id.AddrHash
	if addr := dialable(c.Peers[c.ID]); addr != "" {
		place = hashOf(addr)
	}
	switch {
	case stored.Copied && c.history.membership().restored():
		// One restored directory may be copied to every host, and none of them has a seat to claim.
		id.Disk = c.newDiskID()
	case stored.Copied:
		*id = id.renamed(c.newDiskID(), true)
		c.notify(NewDiskID, c.ID, "the directory is a copy")
	case id.AddrHash != 0 && id.AddrHash != place:
		*id = id.renamed(c.diskIDAt(place), false)
		c.notify(NewDiskID, c.ID, "the node's address has changed")
	}
	id.Node = 0
	id.AddrHash = place
	id.Starts++
	id.Runs = append([]uint64{c.Run}, id.Runs[:min(len(id.Runs), maxRuns-1)]...)
	return nil
}

// owner returns the id of the node that the disk belongs to, or 0 if any may use it.
func (c *Core) owner() int {
	m := c.history.membership()
	// Copies of one restored directory made block by block share an id.
	if own := m.voter(c.ID); hasDisk(own) && c.identity.DescendsFrom(own.Disk) {
		return c.ID
	}
	for _, v := range m.Voters {
		if c.identity.DescendsFrom(v.Disk) {
			return v.ID
		}
	}
	return c.identity.Node
}

// A WrongNodeError says that a directory belongs to another node.
type WrongNodeError struct{ Owner int }

func (e *WrongNodeError) Error() string { return fmt.Sprintf("the directory of node %d", e.Owner) }

// Identity returns the identity of this run. After [New], the driver must store it before
// the core sends a message.
func (c *Core) Identity() Identity { return c.identity }

// onDistrust gives up the disk's id, because a peer knows that it has been rolled back.
func (c *Core) onDistrust(p *peer) {
	if c.storage.renaming {
		return
	}
	reason := fmt.Sprintf("node %d remembers this disk further along, so it has been rolled back", p.id)
	c.leave(reason)
	c.notify(NewDiskID, c.ID, reason)
	c.storage.renaming = true
	c.storage.queue = append(c.storage.queue, Job{Kind: SaveIdentity, Identity: new(c.identity.renamed(c.newDiskID(), true))})
}
