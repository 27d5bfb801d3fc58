package clientport

import (
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// watchesPerCall is how many watches are restored under one hold of the store's lock, for a client with one
// identity. Each further identity makes the ACL checks longer.
const watchesPerCall = 1024

// restoreWatches does the work of a setWatches in slices, so that other clients are served in between. That is the
// same as if the client had sent several smaller requests. It leaves req with no watches, so that submitting req
// only puts the reply in its place.
//
// Each slice is awaited, because all the reads that are queued behind a write run under one hold of the lock.
func (c *conn) restoreWatches(req *request) error {
	session := c.session.Load()
	size := max(watchesPerCall/max(len(session.Identities()), 1), 1)
	watches := req.Watches
	req.Watches = nil
	for slice := range slices.Chunk(watches, size) {
		call := &backend.Call{Request: backend.Request{
			Opcode:  zkops.OpSetWatches,
			Watcher: req.Watcher,
			Extras:  &backend.Extras{Watches: slice, Since: req.Since},
		}}
		session.Submit(c.ctx, call)
		if !call.Wait(c.ctx) {
			return backend.ErrClosed
		}
		if call.Err != nil {
			return call.Err
		}
	}
	return nil
}
