package txnlog

import "io"

// An FS is the file system under a [Log]. It is safe for concurrent use. An
// error for a file that is not there matches [io/fs.ErrNotExist].
type FS interface {
	// MkdirAll durably creates dir and its missing parents.
	MkdirAll(dir string) error
	// Lock takes the lock at path, or fails at once with [ErrLocked].
	Lock(path string) (io.Closer, error)
	// List returns the names in dir, sorted.
	List(dir string) ([]string, error)
	// Create opens an empty file, emptying it if it exists.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// Rename atomically moves a file, replacing any at the new path.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
	// SyncDir makes the creates, renames and removes in dir durable.
	SyncDir(dir string) error
}

// An Identifier is an [FS] that can tell a file from a copy of it. A [Log] needs
// one to notice that its directory has been copied or replaced.
type Identifier interface {
	// Identify returns the identity of the file at path.
	Identify(path string) (FileID, error)
}

// A FileID stays with a file through writes, renames, changes of owner and
// reboots. A copy has another. The zero FileID means that it is unknown.
type FileID struct {
	Inode uint64
	// Birth is when the file was created, in nanoseconds since 1970, or zero if
	// the file system does not say. It tells apart files that reuse an inode.
	Birth int64
	// Reserved says that the file is empty and yet has space set aside. Writing a copy over
	// the file frees that space, though it keeps the inode.
	Reserved bool
}

// A File is an open file of an [FS].
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length.
	Size() (int64, error)
	// Filled returns an offset from which on there are only zeros, so that a
	// search can stop there. The file's length is always a right answer.
	Filled() (int64, error)
	// Truncate sets the file's length. What it adds reads as zeros, but need
	// not take up space.
	Truncate(size int64) error
	// Preallocate extends the file to size with zeros that do take up space,
	// so that overwriting them is quick to sync.
	Preallocate(size int64) error
	// Sync makes the file's data and length durable.
	Sync() error
}
