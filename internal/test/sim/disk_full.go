package sim

import (
	"errors"
	"syscall"
	"time"

	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/txnlog"
)

// fill makes another program take most or all of the disk's free space for a while. The node must keep running.
func (d *disk) fill() {
	n := d.node
	free := pick(n.world, -n.plan.segmentSize, 0, 0, n.rand.Int64N(4*n.plan.segmentSize))
	d.mem.SetCapacity(max(d.mem.Used()+free, 1))
	n.after(pick(n.world, 300*time.Millisecond, time.Second, 4*time.Second), nil, func() { n.disk.mem.SetCapacity(0) })
}

// explainsNoSpace reports whether a start has failed for lack of space, and had to create a new log. An existing log
// must open on a full disk.
func (d *disk) explainsNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) && (d.id == 0 || d.corrupt || d.headerFlipped)
}

// limitTree passes the ensemble's limit on to the store, as package embed does.
func (p *process) limitTree() {
	p.pipeline.Store().SetTreeLimit(store.TreeLimit{Bytes: p.replica.StateLimit().Bytes})
}

// A watchedFS tells its disk of each write that finds no space.
type watchedFS struct {
	*txnlog.MemFS
	disk *disk
}

func (w watchedFS) Create(path string) (txnlog.File, error) { return w.watch(w.MemFS.Create(path)) }
func (w watchedFS) Open(path string) (txnlog.File, error)   { return w.watch(w.MemFS.Open(path)) }

func (w watchedFS) watch(f txnlog.File, err error) (txnlog.File, error) {
	if err != nil {
		return nil, err
	}
	return watchedFile{f, w.disk}, nil
}

type watchedFile struct {
	txnlog.File
	disk *disk
}

func (f watchedFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	if errors.Is(err, syscall.ENOSPC) {
		f.disk.foundFull = true
	}
	return n, err
}
