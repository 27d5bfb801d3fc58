package store

import (
	"fmt"
	"sync/atomic"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// A node refuses a write that would grow a full tree before the write becomes a record. The limit is local and
// changes over time, so it must not affect how a record is applied. The price is that writes in flight are not
// counted, and can take the tree somewhat past its limit.

const (
	// maxReservedGrowth is the most that one write may take from the reserve. The reserve lets a full tree accept
	// small ephemeral znodes and containers, so that locks and elections keep working.
	maxReservedGrowth = 4 << 10
	// The reserve is 1/reserveShares of the tree, and at least minReserve bytes.
	reserveShares = 16
	minReserve    = 1 << 20
	// A session with fewer than fewEphemerals has twice the reserve, so that the session which has filled the tree
	// with ephemerals cannot keep the others from taking locks.
	fewEphemerals = 64
)

// A TreeLimit bounds the tree's footprint. The zero value means no limit.
type TreeLimit struct {
	Bytes int64
	// Description gives the limit and its cause, for error messages.
	Description string
}

// space holds the tree's size and its limit. It needs no lock, so a write to a tree that has room does not wait for
// the store.
type space struct {
	size  atomic.Int64 // the footprint after the last batch of records
	limit atomic.Pointer[TreeLimit]
}

// SetTreeLimit sets the limit that [Store.CheckRoom] enforces.
func (s *Store) SetTreeLimit(limit TreeLimit) { s.space.limit.Store(&limit) }

// TreeSize returns the tree's footprint. It does not wait for the store's lock.
func (s *Store) TreeSize() int64 { return s.space.size.Load() }

// publishSize must be called after the tree has changed, with the lock held.
func (s *Store) publishSize() { s.space.size.Store(s.content.Machine.Tree.Footprint().Total) }

// CheckRoom returns [backend.ErrNoSpace] if the tree is full and a write would make it grow. The write comes
// from the given client, whose identities are caller.
func (s *Store) CheckRoom(req *backend.Request, client *Client, caller acl.Caller) error {
	limit := s.space.limit.Load()
	if limit == nil || limit.Bytes == 0 || s.TreeSize() < limit.Bytes {
		return nil
	}
	ops := resolvedOps(req, caller)
	var size, growth tree.Footprint
	var first, owned int
	s.View(func(v *View) {
		size = v.Machine.Tree.Footprint()
		growth, first = v.Machine.Tree.Growth(ops)
		owned = v.Machine.Tree.EphemeralCountOf(client.SessionID)
	})
	if hasRoom(size, growth, limit.Bytes, owned) {
		return nil
	}
	err := fmt.Errorf("%w: it takes %d bytes, and its limit is %s", backend.ErrNoSpace, size.Total, limit.Description)
	if req.Opcode == zkops.OpMulti {
		return &tree.MultiError{Index: first, Err: err}
	}
	return err
}

// resolvedOps returns a copy of a request's operations, with each ACL in the form in which the tree would store it.
func resolvedOps(req *backend.Request, caller acl.Caller) []tree.Op {
	ops := []tree.Op{req.Op}
	if req.Opcode == zkops.OpMulti {
		ops = append(ops[:0], req.Ops...)
	}
	for i := range ops {
		if len(ops[i].ACL) > 0 {
			ops[i].ACL, _ = ops[i].ACL.FixUp(caller) // the tree will refuse an invalid ACL
		}
	}
	return ops
}

// hasRoom reports whether a tree of the given size accepts the growth from a session that owns so many ephemerals.
func hasRoom(size, growth tree.Footprint, limit int64, owned int) bool {
	if size.Total < limit || growth.Total <= 0 {
		return true
	}
	if growth.Total > growth.Transient || growth.Total > maxReservedGrowth {
		return false
	}
	// The reserve is used up once transient znodes have taken that much beyond the limit. Other znodes cannot use it
	// up, so locks also work in a tree that is far over its limit.
	reserve := max(size.Total/reserveShares, minReserve)
	if owned < fewEphemerals {
		reserve *= 2
	}
	return min(size.Transient, size.Total-limit) < reserve
}
