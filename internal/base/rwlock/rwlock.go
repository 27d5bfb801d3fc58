// Package rwlock provides a reader/writer lock whose readers scale with the number of cores.
//
// Every reader of a sync.RWMutex writes to one counter, so the cores take turns at that counter's cache line. Here
// a reader locks only the shard of its own processor. As in BRAVO (Dice and Kogan, 2019), a writer does not pay for
// shards that nobody reads through: it closes the open shards, and the next reader of each opens it again.
package rwlock

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// shardCount is the number of bits in [Lock.open].
	shardCount = 64
	// cacheLine covers processors with lines of 128 bytes, and those that fetch lines of 64 bytes in pairs.
	cacheLine = 128
)

// A Lock is a reader/writer lock. Get one from [New]. Like a sync.RWMutex, it must not be locked recursively, and a
// waiting writer keeps new readers out.
type Lock struct {
	// open has a bit for each shard. A reader that holds a shard, and then sees its bit set, holds the lock.
	//
	// Invariant: a bit is set only by a reader that holds main. So while a writer holds main, and once it has
	// cleared the bits and waited for the readers of those shards, nobody else holds the lock.
	open atomic.Uint64
	// local keeps a *shard for each processor. Go has no other way to tell the processors apart. Any choice of shard
	// is correct, so it does no harm that the pool may forget a shard or move it.
	local sync.Pool
	_     [cacheLine]byte

	main     sync.RWMutex
	assigned atomic.Uint32 // how many shards local has been given
	shards   [shardCount]shard
}

type shard struct {
	_   [cacheLine]byte
	mu  sync.RWMutex
	bit uint64
}

// New returns an unlocked Lock.
func New() *Lock {
	l := new(Lock)
	for i := range l.shards {
		l.shards[i].bit = 1 << i
	}
	l.local.New = func() any { return &l.shards[l.assigned.Add(1)%shardCount] }
	return l
}

// RLock locks l for reading. The caller unlocks it by calling RUnlock on the result.
func (l *Lock) RLock() *sync.RWMutex {
	s := l.local.Get().(*shard)
	l.local.Put(s)
	s.mu.RLock()
	if l.open.Load()&s.bit != 0 {
		return &s.mu
	}
	s.mu.RUnlock()
	l.main.RLock()
	l.open.Or(s.bit)
	return &l.main
}

// Lock locks l for writing.
func (l *Lock) Lock() {
	l.main.Lock()
	if l.open.Load() == 0 {
		return
	}
	for open := l.open.Swap(0); open != 0; open &= open - 1 {
		l.shards[bits.TrailingZeros64(open)].awaitReaders()
	}
}

// Unlock undoes a call of Lock.
func (l *Lock) Unlock() { l.main.Unlock() }

// awaitReaders returns once the present readers of the shard have left.
func (s *shard) awaitReaders() {
	s.mu.Lock()
	defer s.mu.Unlock()
}
