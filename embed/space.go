package embed

import (
	"log/slog"
	"time"

	"github.com/zooid/zooid/internal/base/memlimit"
	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/zab"
)

const (
	// memoryInterval is how often the node reads its memory limits, which can change while it runs.
	memoryInterval = 5 * time.Second
	// fullLogInterval is the shortest time between two log lines that say whether the tree is full.
	fullLogInterval = 10 * time.Second
	// fixedMemory allows for the node's caches and queues, and for the garbage that they produce.
	fixedMemory = 128 << 20
)

// memoryCapacity returns the size of the largest tree that fits in the process's memory, or 0 if nothing is known
// about that memory. The argument system is the operating system's limit, or 0.
//
// Two trees can be live at once: while a snapshot or a backup keeps the old version of every znode, and while a
// snapshot is restored. The capacity leaves as much as a third tree for the collector and the host program. Without
// GOMEMLIMIT the collector does not know of the limit, and lets the heap grow by GOGC percent on top of that.
func memoryCapacity(runtime memlimit.Runtime, system int64) int64 {
	usable := func(limit int64) int64 { return max(limit-fixedMemory, limit/4) }
	if runtime.Limit > 0 && (system == 0 || runtime.Limit <= system) {
		return usable(runtime.Limit) / 3
	}
	return usable(system) * 100 / (300 + 2*runtime.GCPercent)
}

// A spaceKeeper tells the ensemble how large a tree this node's memory can hold, and tells the store how large a tree
// every voter has room for.
type spaceKeeper struct {
	replicator   *zab.Replicator
	store        *store.Store
	logger       *slog.Logger
	maxTreeBytes int64

	systemMemory int64
	memoryReadAt time.Time
	limit        zab.StateLimit
	loggedFull   bool
	loggedAt     time.Time
}

func (n *Node) newSpaceKeeper(maxTreeBytes int64) *spaceKeeper {
	k := &spaceKeeper{replicator: n.replicator, store: n.pipeline.Store(), logger: n.logger, maxTreeBytes: maxTreeBytes}
	k.tick()
	return k
}

func (k *spaceKeeper) tick() {
	if time.Since(k.memoryReadAt) >= memoryInterval {
		k.reportMemory()
	}
	limit := k.replicator.StateLimit()
	if limit != k.limit {
		k.limit = limit
		k.store.SetTreeLimit(store.TreeLimit{Bytes: limit.Bytes, Description: describeLimit(limit)})
	}
	k.logIfChanged()
}

func (k *spaceKeeper) reportMemory() {
	k.memoryReadAt = time.Now()
	if k.maxTreeBytes > 0 {
		k.replicator.SetMemoryCapacity(k.maxTreeBytes)
		return
	}
	system, err := memlimit.OfSystem()
	if err == nil { // a failure may be brief, such as a lack of file descriptors, so the last value stays
		k.systemMemory = system
	}
	k.replicator.SetMemoryCapacity(memoryCapacity(memlimit.OfRuntime(), k.systemMemory))
}

func describeLimit(limit zab.StateLimit) string {
	if limit.Resource == zab.Memory {
		return limit.String() + " (MaxTreeBytes, zooid.maxTreeBytes)"
	}
	return limit.String()
}

func isFull(size int64, limit zab.StateLimit) bool { return limit.Bytes > 0 && size >= limit.Bytes }

// logIfChanged logs when the tree becomes full, and when it has room again.
func (k *spaceKeeper) logIfChanged() {
	size := k.store.TreeSize()
	full := isFull(size, k.limit)
	if full == k.loggedFull || time.Since(k.loggedAt) < fullLogInterval {
		return
	}
	k.loggedFull = full
	k.loggedAt = time.Now()
	if full {
		k.logger.Error("the tree is full, so writes that grow it are refused", "bytes", size, "limit", describeLimit(k.limit))
	} else {
		k.logger.Info("the tree has room again", "bytes", size, "limit", describeLimit(k.limit))
	}
}
