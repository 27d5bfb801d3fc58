// Package harness runs the same workloads against any replicated store.
// It imports none of them: an adapter is a main package that calls [Main].
package harness

import (
	"errors"
	"sync"
	"time"
)

// Node says where one replica lives.
type Node struct {
	Dir  string // empty and already made
	Addr string // loopback host:port
}

// Store is what an adapter offers for measuring.
type Store struct {
	Name string // that of its folder under cmd
	// Start brings up one replica per node in this process, talking TCP and
	// calling fsync. It need not wait for a leader.
	Start func(nodes []Node) (Ensemble, error)
	// Caveats says, by workload, where the store does less than is asked.
	Caveats map[string]string
}

// Ensemble is a running set of replicas. Put, Get and LinearGet are called
// concurrently. Nobody modifies a value once it has been passed or returned.
type Ensemble interface {
	// Put writes through the leader and returns once the write is durable on a
	// quorum and applied there. Without a leader it should fail at once, as the
	// harness retries every millisecond.
	Put(key string, value []byte) error
	// Get reads one replica's own state. A missing key is nil, not an error.
	Get(node int, key string) ([]byte, error)
	// LinearGet reads through the leader, confirmed by a quorum (no leases).
	LinearGet(key string) ([]byte, error)
	// KillLeader stops the leader with no handover, closes its sockets and
	// returns its index.
	KillLeader() (int, error)
	Close() error
}

// Async is an Ensemble that can submit a Put without waiting for it.
type Async interface {
	// PutAsync may block for back-pressure.
	PutAsync(key string, value []byte) (Pending, error)
}

// Pending is a submitted Put. Wait is called exactly once.
type Pending interface{ Wait() error }

// Locker is an Ensemble that comes with a distributed lock.
type Locker interface {
	// NewContender opens a session of its own on a node, with [SessionTimeout].
	NewContender(node int, name string) (Contender, error)
}

// SessionTimeout is that of a [Contender]. It is etcd's default.
const SessionTimeout = time.Minute

// Contender is one session's handle on a lock. Close ends the session.
type Contender interface {
	Lock() error
	Unlock() error
	Close() error
}

// OffHeap is an Ensemble that keeps its data outside the Go heap.
type OffHeap interface {
	// OffHeapBytes is the total over all replicas.
	OffHeapBytes() int64
}

// ErrNoLeader is for adapters to return while an election is on.
var ErrNoLeader = errors.New("no leader")

// Parallel calls f(0) to f(n-1) at once and joins their errors.
func Parallel(n int, f func(i int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
