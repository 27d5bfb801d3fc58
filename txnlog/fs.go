package txnlog

import "io"

// An FS is the file system that a [Log] uses. It must be safe for concurrent use. An error for a missing
// file must match [io/fs.ErrNotExist].
type FS interface {
	// MkdirAll durably creates dir and its missing parents.
	MkdirAll(dir string) error
	// Lock takes the lock at path, or fails at once with [ErrLocked].
	Lock(path string) (io.Closer, error)
	// List returns the names in dir, sorted.
	List(dir string) ([]string, error)
	// Create creates and opens a file. It truncates the file if it already exists.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// Rename atomically moves a file, replacing any file at the new path.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
	// SyncDir makes the creates, renames and removes in dir durable.
	SyncDir(dir string) error
}

// An Identifier is an [FS] that can tell a file from a copy of it. A [Log] notices that its directory has been
// copied or replaced only if its FS is an Identifier.
type Identifier interface {
	// Identify returns the identity of the file at path.
	Identify(path string) (FileID, error)
}

// A FileID is the identity of a file. It is unchanged by writes, renames, changes of owner and reboots, but
// a copy of the file has a different one. The zero FileID means that the identity is unknown.
type FileID struct {
	Inode uint64
	// Birth is the file's creation time, in nanoseconds since 1970, or zero if the file system does not
	// report it. It distinguishes files that reuse an inode number.
	Birth int64
	// Reserved reports that the file is empty but has disk space allocated. Writing a copy over the file
	// keeps the inode but frees that space, so the loss of the space reveals that the file was overwritten.
	Reserved bool
}

// A File is an open file of an [FS].
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length.
	Size() (int64, error)
	// Filled returns an offset after which the file holds only zeros, so that a search can stop there. The
	// file's length is always a correct answer.
	Filled() (int64, error)
	// Truncate sets the file's length. Any added bytes read as zeros, and need not occupy disk space.
	Truncate(size int64) error
	// Preallocate extends the file to size with zeros that do occupy disk space, so that later writes over
	// them are quick to sync.
	Preallocate(size int64) error
	// Sync makes the file's data and length durable.
	Sync() error
}
