package store

// Removing a million watches takes about a second, which is too long to hold the store's lock. So the watches of a
// closed watcher or session stop firing and stop counting at once, and their memory is freed later, in slices.

import "github.com/zooid/zooid/internal/client/backend"

const (
	// sliceSize is the most watches or watchers that one step of a long task handles. The store's lock is released
	// between the steps, each of which takes about a millisecond.
	sliceSize = 1024
	// slicesPerSweep bounds the time that one call of [Store.SweepWatches] takes.
	slicesPerSweep = 16
	// sweptAtEnd is how many watches are freed when a session ends, which for most sessions is all of them. A watch
	// that has not been freed makes [Update.selectWatched] ask for changes that nobody will receive.
	sweptAtEnd = 64
)

// Unwatch removes all the watches of one of a client's watchers.
func (u *Update) Unwatch(client *Client, w backend.Watcher) {
	sub := subscriber{client, w}
	u.watches.Detach(sub)
	u.updateUsage(sub)
}

// EndWatches removes all of a client's watches, and tells each of its watchers why. If the client has very many
// watchers, later sweeps tell the rest. The client must set no watch afterwards.
func (u *Update) EndWatches(client *Client, cause error) {
	u.usage = u.usage.minus(client.usage)
	client.endCause = cause
	u.endWatchers(client, sliceSize)
	if len(client.watchers) > 0 {
		u.ended = append(u.ended, client)
	}
	u.watches.Sweep(sweptAtEnd)
}

// endWatchers detaches and tells up to limit watchers of a client that has ended. It returns their number.
func (u *Update) endWatchers(client *Client, limit int) (count int) {
	end := backend.Event{Kind: backend.End, Err: client.endCause}
	for w := range client.watchers {
		if count == limit {
			break
		}
		count++
		delete(client.watchers, w)
		u.watches.Detach(subscriber{client, w})
		w.Notify(&end)
	}
	return count
}

// TellEndedWatchers finishes what [Update.EndWatches] has left to later sweeps. A node calls it when it stops.
func (u *Update) TellEndedWatchers() {
	for _, client := range u.ended {
		u.endWatchers(client, len(client.watchers))
	}
	u.ended = nil
}

// SweepWatches does a bounded part of the work that removed watches have left. Call it periodically.
func (s *Store) SweepWatches() {
	more := true
	for i := 0; more && i < slicesPerSweep; i++ {
		s.Update(func(u *Update) { more = u.sweepSlice() })
	}
}

// sweepAfterAdding keeps the sweeping ahead of the new watches, whose weight is given. Removed watches do not count
// towards the limits, so without this, clients that keep setting and removing watches could exhaust the memory.
func (u *Update) sweepAfterAdding(weight int) {
	u.addedSinceSweep += weight
	if u.addedSinceSweep >= sliceSize/2 {
		u.sweepSlice()
	}
}

// sweepSlice does one slice of the sweeping, and reports whether work remains.
func (u *Update) sweepSlice() (more bool) {
	u.addedSinceSweep = 0
	for limit := sliceSize; limit > 0 && len(u.ended) > 0; {
		client := u.ended[0]
		limit -= u.endWatchers(client, limit)
		if len(client.watchers) == 0 {
			u.ended[0] = nil
			u.ended = u.ended[1:]
		}
	}
	return u.watches.Sweep(sliceSize) || len(u.ended) > 0
}
