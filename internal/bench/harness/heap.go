package harness

import (
	"runtime"
	"time"
)

// heap reports the growth of live memory per key per replica, from a running
// ensemble with one key to a full one. Log caches that fill up are included.
func (b *bench) heap() error {
	if !b.Wants(Heap) {
		return nil
	}
	d := newDataset(b.Options, b.HeapKeys, smallValue)
	return b.withEnsemble(func(e Ensemble, _ time.Time) error {
		all := d.keys
		d.keys = all[:1]
		if err := d.load(e); err != nil {
			return err
		}
		heapBefore, offBefore := settledMemory(e)
		d.keys = all
		if err := d.load(e); err != nil {
			return err
		}
		heapAfter, offAfter := settledMemory(e)
		runtime.KeepAlive(d) // it was in the first reading too

		copies := int64(b.HeapKeys * b.Nodes)
		heap, off := (heapAfter-heapBefore)/copies, (offAfter-offBefore)/copies
		return b.emit(Case{Workload: Heap, ValueBytes: smallValue}, Result{Figure: float64(heap + off), Unit: BytesPerKey, OffHeapBytesPerKey: off})
	})
}

func settledMemory(e Ensemble) (heap, off int64) {
	time.Sleep(300 * time.Millisecond)
	runtime.GC()
	runtime.GC() // the second one empties sync.Pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	if o, ok := e.(OffHeap); ok {
		off = o.OffHeapBytes()
	}
	return int64(m.HeapAlloc), off
}
