package txnlog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
)

// MaxIdentitySize is the largest identity, in bytes, that [Log.SetIdentity] stores.
const MaxIdentitySize = 2 << 10

// fileIDs holds the identities that the directory's files had when meta was saved. Open compares them with
// the current ones to detect a copy. An identity is zero if the file system does not provide it.
type fileIDs struct {
	Meta, Tail FileID
	// Writing a copy back over the original files keeps the identities of Meta and Tail. The marker file
	// detects that case, in one of two ways:
	//
	//   - Each Open and Close replaces the marker with a file of a new name. If either has happened since the copy
	//     was taken, the marker that the copied meta names was gone, so writing the copy back gave it a new identity.
	//   - Otherwise the copy overwrites the marker. That frees its reserved space, which also changes its FileID.
	Marker       FileID
	MarkerNumber uint64
}

// SetIdentity atomically stores a disk id, which must not be zero, and up to
// [MaxIdentitySize] opaque bytes. It clears [Recovered].Copied for later Opens.
func (l *Log) SetIdentity(diskID uint64, identity []byte) error {
	if err := l.failure(); err != nil {
		return err
	}
	if diskID == 0 {
		return errors.New("txnlog: the disk id must not be zero")
	}
	if len(identity) > MaxIdentitySize {
		return fmt.Errorf("txnlog: an identity of %d bytes is over the limit of %d", len(identity), MaxIdentitySize)
	}
	l.meta.DiskID = diskID
	l.meta.identity = bytes.Clone(identity)
	l.meta.Copied = false
	return l.fail(l.saveMeta())
}

// identify returns the identity of a file, or the zero FileID if the file system is not an [Identifier].
func (d directory) identify(path string) (FileID, error) {
	identifier, ok := d.fs.(Identifier)
	if !ok {
		return FileID{}, nil
	}
	return identifier.Identify(path)
}

// differs reports whether a file is known to have been replaced. The receiver is the file's earlier identity, and
// the argument is its current one. Whether birth times are available depends on the kernel and the sandbox, so they
// are compared only if both are known.
func (id FileID) differs(other FileID) bool {
	if id == (FileID{}) || other == (FileID{}) {
		return false
	}
	lostReservation := id.Reserved && !other.Reserved
	birthDiffers := id.Birth != 0 && other.Birth != 0 && id.Birth != other.Birth
	return id.Inode != other.Inode || lostReservation || birthDiffers
}

// identifyTail sets the tail's identity in l.meta. The identity is zero if there is no tail or its file is
// missing.
func (l *Log) identifyTail() error {
	l.meta.Files.Tail = FileID{}
	if l.meta.Tail.Number == 0 {
		return nil
	}
	id, err := l.identify(l.path(l.meta.Tail.name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	l.meta.Files.Tail = id
	return err
}

func (l *Log) markerPath() string {
	return l.path(fileName{kind: markerFile, number: l.meta.Files.MarkerNumber})
}

// createMarker creates a new marker file, syncs the directory, and records the marker in l.meta. The caller
// must keep the old marker until meta is saved: otherwise a crash would make the original look like a copy.
func (l *Log) createMarker() error {
	number := l.lastMarker + 1
	path := l.path(fileName{kind: markerFile, number: number})
	f, err := l.fs.Create(path)
	if errors.Is(markIfFull(err), ErrDiskFull) {
		// The log must open and close on a full disk. The identities of meta and the tail still reveal most copies.
		l.meta.Files.Marker = FileID{}
		return l.syncCounted()
	}
	if err != nil {
		return err
	}
	if reserver, ok := f.(interface{ reserve() error }); ok {
		err = reserver.reserve()
	}
	if err := closeAfter(f, err); err != nil {
		return err
	}
	id, err := l.identify(path)
	if err != nil {
		return err
	}
	if err := l.syncCounted(); err != nil {
		return err
	}
	l.lastMarker = number
	l.meta.Files.MarkerNumber = number
	l.meta.Files.Marker = id
	return nil
}

// detectCopy compares the identities of the files with those recorded in meta, and then updates r.meta with
// the current identities of meta and the tail.
func (r *recovery) detectCopy() error {
	recorded := r.meta.Files
	var err error
	r.meta.Files.Meta, err = r.identify(r.join(metaName))
	if err != nil {
		return err
	}
	if err := r.identifyTail(); err != nil {
		return err
	}
	copied := recorded.Meta.differs(r.meta.Files.Meta) || recorded.Tail.differs(r.meta.Files.Tail)
	if recorded.Marker != (FileID{}) {
		marker, err := r.identify(r.markerPath())
		missing := errors.Is(err, fs.ErrNotExist)
		if err != nil && !missing {
			return err
		}
		copied = copied || missing || recorded.Marker.differs(marker)
	}
	r.meta.Copied = r.meta.Copied || copied
	return nil
}
