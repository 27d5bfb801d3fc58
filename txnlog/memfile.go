package txnlog

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
)

// An image is the content of a file: data, and then zeros up to size.
type image struct {
	data []byte
	size int64
}

// span returns the part of data that lies in [from, to).
func (im *image) span(from, to int64) []byte {
	filled := int64(len(im.data))
	return im.data[min(from, filled):min(to, filled)]
}

// fill makes data at least n bytes long.
func (im *image) fill(n int64) {
	if missing := n - int64(len(im.data)); missing > 0 {
		im.data = append(im.data, make([]byte, missing)...)
	}
}

func (im *image) put(p []byte, offset int64) {
	im.fill(offset)
	n := copy(im.data[offset:], p)
	im.data = append(im.data, p[n:]...)
	im.size = max(im.size, int64(len(im.data)))
}

func (im *image) resize(size int64) { im.data, im.size = im.span(0, size), size }

// An inode is a file's present content, and the way back to what was synced.
type inode struct {
	image
	unsynced []change
}

// A change is a write of [from, to), or a truncation to from.
type change struct {
	from, to   int64
	truncation bool

	oldData            []byte // what it replaced, starting at from
	oldFilled, oldSize int64
}

func (n *inode) remember(c change) {
	c.oldData, c.oldFilled, c.oldSize = slices.Clone(n.span(c.from, c.to)), int64(len(n.data)), n.size
	n.unsynced = append(n.unsynced, c)
}

func (n *inode) write(p []byte, offset int64) {
	n.remember(change{from: offset, to: offset + int64(len(p))})
	n.put(p, offset)
}

func (n *inode) truncate(size int64) {
	n.remember(change{from: size, to: max(size, n.size), truncation: true})
	n.resize(size)
}

// afterCrash undoes the unsynced changes on a copy, and redoes those r picks.
func (n *inode) afterCrash(r *rand.Rand) *inode {
	im := image{data: slices.Clone(n.data), size: n.size}
	written := make([][]byte, len(n.unsynced))
	for i, c := range slices.Backward(n.unsynced) {
		written[i] = slices.Clone(im.span(c.from, c.to))
		im.fill(c.oldFilled)
		copy(im.span(c.from, c.to), c.oldData)
		im.data, im.size = im.data[:c.oldFilled], c.oldSize
	}
	for i, c := range n.unsynced {
		switch {
		case r == nil || r.IntN(3) == 0: // it vanishes
		case c.truncation:
			im.resize(c.from)
		case r.IntN(2) == 0:
			im.put(written[i], c.from)
		default:
			im.tear(written[i], c.from, r)
		}
	}
	return &inode{image: im}
}

// tear writes some of the sectors of p, and may extend the file past the rest.
func (im *image) tear(p []byte, offset int64, r *rand.Rand) {
	for len(p) > 0 {
		n := min(int64(len(p)), sectorSize-offset%sectorSize)
		if r.IntN(2) == 0 {
			im.put(p[:n], offset)
		}
		p, offset = p[n:], offset+n
	}
	if r.IntN(2) == 0 {
		im.size = max(im.size, offset)
	}
}

type memFile struct {
	mu    *sync.Mutex
	inode *inode // nil once closed
}

// use calls do under the lock, if the file is open and offset is valid.
func (f *memFile) use(offset int64, do func(*inode)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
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
		copied := copy(p, n.span(offset, offset+int64(count)))
		clear(p[copied:count])
	})
	if err == nil && count < len(p) {
		err = io.EOF
	}
	return count, err
}

func (f *memFile) WriteAt(p []byte, offset int64) (count int, err error) {
	err = f.use(offset, func(n *inode) {
		if count = len(p); count > 0 {
			n.write(p, offset)
		}
	})
	return count, err
}

func (f *memFile) Size() (size int64, err error) {
	err = f.use(0, func(n *inode) { size = n.size })
	return size, err
}

func (f *memFile) Filled() (filled int64, err error) {
	err = f.use(0, func(n *inode) { filled = int64(len(n.data)) })
	return filled, err
}

func (f *memFile) Truncate(size int64) error {
	return f.use(size, func(n *inode) { n.truncate(size) })
}

func (f *memFile) Preallocate(size int64) error {
	return f.use(size, func(n *inode) { n.truncate(max(size, n.size)) })
}

func (f *memFile) Sync() error {
	return f.use(0, func(n *inode) {
		clear(n.unsynced)
		n.unsynced = n.unsynced[:0]
	})
}

func (f *memFile) Close() error { return f.use(0, func(*inode) { f.inode = nil }) }
