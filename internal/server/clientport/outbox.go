package clientport

import (
	"runtime"
	"sync"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/watch"
)

const (
	// Past any of these a connection's requests are left unread.
	maxUnanswered  = 2048
	maxUnsentBytes = 4 << 20
	// maxAskedBytes bounds what unanswered requests keep, such as a path to echo.
	maxAskedBytes = 16 << 20
	// maxHeldBytes closes a connection. Only events, and replies to requests that were
	// read before the pause, can take it there.
	maxHeldBytes = 64 << 20
	itemOverhead = 96
	// requestOverhead is about what a request or a multiRead's step holds, and twice a multi's.
	requestOverhead = 400
	keptRequests    = 256
)

// An outgoing is a reply or else an event. Both refer to the tree's own bytes, which
// are encoded only when the socket can take them.
type outgoing struct {
	request *request
	event   watch.EventType
	zxid    int64
	path    string
}

// A weight is what outgoings cost, in bytes.
type weight struct {
	unsent int // to send
	held   int // in memory now, beside the tree's
	copied int // in memory while they are encoded
}

func (w *weight) add(more weight, sign int) {
	w.unsent, w.held, w.copied = w.unsent+sign*more.unsent, w.held+sign*more.held, w.copied+sign*more.copied
}

func (o *outgoing) weigh() weight {
	w, req := weight{held: itemOverhead + len(o.path)}, o.request
	if req != nil {
		w.held += requestOverhead + len(req.Op.Path) + len(req.Path) + requestOverhead/2*len(req.Ops)
		w.unsent = req.Data.Len()
		w.addLists(&req.Response)
	}
	if req != nil && req.Extras != nil {
		w.held += req.frameSize + itemOverhead*(len(req.Watches)+len(req.Reads)) + requestOverhead*len(req.Answers)
		for i := range req.Answers {
			w.copied += req.Answers[i].Data.Len()
			w.addLists(&req.Answers[i])
		}
	}
	w.unsent += w.held + w.copied
	return w
}

func (w *weight) addLists(r *backend.Response) {
	const stringHeader, length = 16, 4
	w.held += stringHeader*len(r.Children) + itemOverhead*len(r.ACL)
	for _, name := range r.Children {
		w.copied += length + len(name)
	}
	for _, entry := range r.ACL {
		w.copied += len(entry.ID)
	}
}

// An outbox lies between the pipeline, which must never wait, and the writer.
type outbox struct {
	mu           sync.Mutex
	filled, room sync.Cond
	items        []outgoing
	spare        []*request

	unanswered, asked int
	weight
	closed, overflowed, discarded bool

	// reported is the outbox's part of what is unread on the node: held and copied, within a granule.
	strain   *strain
	reported int
}

func (b *outbox) init(s *strain) { b.filled.L, b.room.L, b.strain = &b.mu, &b.mu, s }

func (b *outbox) report() {
	if change := b.held + b.copied - b.reported; !b.discarded && (change >= granule || change <= -granule) {
		b.reported += change
		b.strain.addUnread(change)
	}
}

func (b *outbox) holding() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reported
}

// discard drops what is queued, and whatever comes later. The caller must then close.
func (b *outbox) discard() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.discardLocked()
}

func (b *outbox) discardLocked() {
	b.strain.addUnread(-b.reported)
	b.items, b.reported, b.discarded = nil, 0, true
}

func (b *outbox) overflow() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.overflowed
}

// awaitRoom returns an empty request for a frame, or nil if the outbox has been closed.
func (b *outbox) awaitRoom(frameSize int) (req *request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.closed && (b.unanswered >= maxUnanswered || b.asked >= maxAskedBytes || b.unsent >= maxUnsentBytes) {
		b.room.Wait()
	}
	if b.closed {
		return nil
	}
	b.unanswered, b.asked = b.unanswered+1, b.asked+frameSize
	if last := len(b.spare) - 1; last >= 0 {
		req, b.spare = b.spare[last], b.spare[:last]
	} else {
		req = new(request)
	}
	req.frameSize = frameSize
	return req
}

// backedUp reports whether the client is so far behind that its requests are left unread.
func (b *outbox) backedUp() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unsent >= maxUnsentBytes
}

// put drops everything once too much is held, and the caller must then close.
func (b *outbox) put(o outgoing) (dropped bool) {
	w := o.weigh()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.discarded && b.held > maxHeldBytes {
		b.overflowed = true
		b.discardLocked()
	}
	if b.discarded {
		return true
	}
	if !b.closed {
		b.items = append(b.items, o)
		b.add(w, +1)
		b.report()
		b.filled.Signal()
	}
	return false
}

// take swaps the batch that has been sent for the next, which is empty at the end.
func (b *outbox) take(sent []outgoing) []outgoing {
	var asked int
	var gone weight
	for i := range sent {
		if gone.add(sent[i].weigh(), +1); sent[i].request != nil {
			asked += sent[i].request.frameSize
			*sent[i].request = request{}
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asked -= asked
	b.add(gone, -1)
	b.report()
	for i := range sent {
		if req := sent[i].request; req != nil {
			if b.unanswered--; len(b.spare) < keptRequests {
				b.spare = append(b.spare, req)
			}
		}
	}
	b.room.Signal()
	if clear(sent); cap(sent) > 2*maxUnanswered {
		sent = nil
	}
	for len(b.items) == 0 && !b.closed {
		b.filled.Wait()
		// Whoever put the first item is usually about to put more.
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	batch := b.items
	b.items = sent[:0]
	return batch
}

// close keeps what is queued, takes nothing more, and reports whether it was open.
func (b *outbox) close() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasOpen := !b.closed
	b.closed = true
	b.filled.Signal()
	b.room.Signal()
	return wasOpen
}

func (b *outbox) queued() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unanswered
}
