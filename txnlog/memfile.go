package txnlog

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"syscall"
)

// An inode is a file of a MemFS. It holds the current content, the content at the last sync, and the changes
// made since that sync.
type inode struct {
	id FileID
	image
	synced   image
	unsynced []change
}

func newInode(id FileID, content image) *inode {
	return &inode{id: id, image: content, synced: content.clone()}
}

// A change is a write of the bytes [from, to), or a truncation. For a truncation, the field from is the new length.
type change struct {
	from, to   int64
	truncation bool
	data       []byte // the written bytes, without their trailing zeros
}

func (c change) written() []byte {
	p := make([]byte, c.to-c.from)
	copy(p, c.data)
	return p
}

func (n *inode) write(p []byte, offset int64) {
	n.unsynced = append(n.unsynced, change{from: offset, to: offset + int64(len(p)), data: cloneTrimmed(p)})
	n.put(p, offset)
}

func (n *inode) truncate(size int64) {
	n.unsynced = append(n.unsynced, change{from: size, truncation: true})
	n.resize(size)
}

// sync makes the current content the synced content. To save time, it skips the pages before the first
// changed one.
func (n *inode) sync() {
	unchanged := int64(min(len(n.pages), len(n.synced.pages)))
	for _, c := range n.unsynced {
		unchanged = min(unchanged, c.from/pageSize)
	}
	n.synced.pages = slices.Replace(n.synced.pages, int(unchanged), len(n.synced.pages), n.pages[unchanged:]...)
	n.synced.size = n.size
	n.synced.allocated = n.allocated
	clear(n.unsynced)
	n.unsynced = n.unsynced[:0]
}

// afterCrash returns the synced content plus the unsynced changes that survive a crash. r decides for each
// change whether it is lost, complete or torn. If r is nil, all are lost.
func (n *inode) afterCrash(r *rand.Rand) *inode {
	im := n.synced.clone()
	for _, c := range n.unsynced {
		if r == nil || r.IntN(3) == 0 {
			continue // the change is lost
		}
		switch {
		case c.truncation:
			im.resize(c.from)
		case r.IntN(2) == 0:
			im.put(c.written(), c.from)
		default:
			im.tear(c.written(), c.from, r)
		}
	}
	return newInode(n.id, im)
}

// tear writes a random subset of the sectors of p. It may also extend the file to the end of p.
func (im *image) tear(p []byte, offset int64, r *rand.Rand) {
	for len(p) > 0 {
		n := min(int64(len(p)), sectorSize-offset%sectorSize)
		if r.IntN(2) == 0 {
			im.put(p[:n], offset)
		}
		p = p[n:]
		offset += n
	}
	if r.IntN(2) == 0 {
		im.size = max(im.size, offset)
	}
}

// A memFile is an open file of a MemFS.
type memFile struct {
	fs    *MemFS
	inode *inode // nil once closed
}

// use calls the given function under the lock, if the file is open and offset is valid.
func (f *memFile) use(offset int64, do func(*inode)) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.inode == nil {
		return fs.ErrClosed
	}
	if offset < 0 {
		return fs.ErrInvalid
	}
	do(f.inode)
	return nil
}

func (f *memFile) ReadAt(p []byte, offset int64) (count int, err error) {
	err = f.use(offset, func(n *inode) {
		count = int(min(int64(len(p)), max(n.size-offset, 0)))
		n.get(p[:count], offset)
	})
	if err == nil && count < len(p) {
		err = io.EOF
	}
	return count, err
}

func (f *memFile) WriteAt(p []byte, offset int64) (count int, err error) {
	err = f.use(offset, func(n *inode) {
		count = int(max(f.fs.reachable(n, offset+int64(len(p)))-offset, 0))
		if count > 0 {
			n.write(p[:count], offset)
		}
	})
	if err == nil && count < len(p) {
		err = syscall.ENOSPC
	}
	return count, err
}

func (f *memFile) Size() (size int64, err error) {
	err = f.use(0, func(n *inode) { size = n.size })
	return size, err
}

func (f *memFile) Filled() (filled int64, err error) {
	err = f.use(0, func(n *inode) { filled = n.filled() })
	return filled, err
}

func (f *memFile) Truncate(size int64) error {
	return f.use(size, func(n *inode) { n.truncate(size) })
}

func (f *memFile) Preallocate(size int64) error {
	var reached int64
	err := f.use(size, func(n *inode) {
		reached = f.fs.reachable(n, size)
		n.truncate(max(reached, n.size))
		n.allocated = max(n.allocated, reached)
	})
	if err == nil && reached < size {
		err = syscall.ENOSPC
	}
	return err
}

func (f *memFile) Sync() error { return f.use(0, (*inode).sync) }

func (f *memFile) Close() error { return f.use(0, func(*inode) { f.inode = nil }) }
