package txnlog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
)

// MaxIdentitySize is the most that [Log.SetIdentity] stores.
const MaxIdentitySize = 2 << 10

// fileIDs are the identities of the files beside which a meta was written. An
// identity is zero if the file system gave none.
type fileIDs struct {
	Meta, Tail FileID
	// A copy that is put back over the files keeps their identities. But the
	// marker has a new name after each Open and Close, so an old meta names one
	// that the copying had to create anew. If there has been no Open or Close since the
	// copy was made, the marker shows it by losing its reserved space.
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

// identify returns the zero FileID if the file system is no [Identifier].
func (d directory) identify(path string) (FileID, error) {
	identifier, ok := d.fs.(Identifier)
	if !ok {
		return FileID{}, nil
	}
	return identifier.Identify(path)
}

// differs reports whether the file that had id is known to have been replaced by other. A
// birth time may come and go with the kernel or a sandbox, so it counts only
// if both have one.
func (id FileID) differs(other FileID) bool {
	if id == (FileID{}) || other == (FileID{}) {
		return false
	}
	return id.Inode != other.Inode || id.Reserved && !other.Reserved || id.Birth != 0 && other.Birth != 0 && id.Birth != other.Birth
}

// identifyTail notes in meta the identity of the tail that it names. A tail that
// is missing has none.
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

// createMarker makes a new marker, syncs the directory, and notes the marker in
// meta. The old one must stay until meta is saved, or else a crash would make the
// original look like a copy.
func (l *Log) createMarker() error {
	number := l.lastMarker + 1
	path := l.path(fileName{kind: markerFile, number: number})
	f, err := l.fs.Create(path)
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

// detectCopy compares the files with those that meta was written beside, and
// notes their present identities.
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
