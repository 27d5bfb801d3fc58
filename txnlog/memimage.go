package txnlog

import (
	"bytes"
	"slices"
)

const pageSize = 4 << 10

// An image is the content of a file in memory.
type image struct {
	// A page omits its trailing zeros, so padding takes no memory. Pages are immutable, so images can share
	// them: a write replaces the page.
	pages [][]byte
	size  int64
	// allocated is the disk space that the file takes. The rest of it is a hole.
	allocated int64
}

func (im *image) clone() image { return image{slices.Clone(im.pages), im.size, im.allocated} }

func (im *image) page(i int64) []byte {
	if i >= int64(len(im.pages)) {
		return nil
	}
	return im.pages[i]
}

// filled returns the offset after the last non-zero byte.
func (im *image) filled() int64 {
	for i, page := range slices.Backward(im.pages) {
		if len(page) > 0 {
			return int64(i)*pageSize + int64(len(page))
		}
	}
	return 0
}

// get fills p with the content at offset. The range must lie within the file.
func (im *image) get(p []byte, offset int64) {
	clear(p)
	for len(p) > 0 {
		start := int(offset % pageSize)
		n := min(len(p), pageSize-start)
		page := im.page(offset / pageSize)
		copy(p[:n], page[min(start, len(page)):])
		p = p[n:]
		offset += int64(n)
	}
}

func (im *image) put(p []byte, offset int64) {
	for len(p) > 0 {
		i := offset / pageSize
		start := int(offset % pageSize)
		n := min(len(p), pageSize-start)
		var page [pageSize]byte
		copy(page[:], im.page(i))
		copy(page[start:], p[:n])
		for int64(len(im.pages)) <= i {
			im.pages = append(im.pages, nil)
		}
		im.pages[i] = cloneTrimmed(page[:])
		p = p[n:]
		offset += int64(n)
	}
	im.size = max(im.size, offset)
	im.allocated = max(im.allocated, offset)
}

func (im *image) resize(size int64) {
	im.size = size
	im.allocated = min(im.allocated, size)
	last := size / pageSize
	if last >= int64(len(im.pages)) {
		return
	}
	im.pages = slices.Delete(im.pages, int(last)+1, len(im.pages))
	page := im.pages[last]
	im.pages[last] = page[:min(int64(len(page)), size%pageSize)]
}

// cloneTrimmed returns a copy of p without its trailing zeros.
func cloneTrimmed(p []byte) []byte {
	var zeros [128]byte
	for bytes.HasSuffix(p, zeros[:]) {
		p = p[:len(p)-len(zeros)]
	}
	for len(p) > 0 && p[len(p)-1] == 0 {
		p = p[:len(p)-1]
	}
	trimmed := make([]byte, len(p))
	copy(trimmed, p)
	return trimmed
}
