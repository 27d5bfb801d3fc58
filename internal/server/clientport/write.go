package clientport

import (
	"errors"
	"net"
	"time"
	"unsafe"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

const flushSize = 64 << 10

// write sends replies and events until the outbox ends or the socket fails.
func (c *conn) write() {
	defer c.hangUp()
	defer c.finish()
	w := writer{conn: c}
	for batch := c.outbox.take(nil); len(batch) > 0; batch = c.outbox.take(batch) {
		if !w.send(batch) {
			return
		}
	}
}

type writer struct {
	*conn
	buf  []byte
	zxid int64 // the latest in a reply
}

// send reports whether the connection goes on.
func (w *writer) send(batch []outgoing) bool {
	var tally tally
	defer func() {
		w.stats.add(&tally)
		w.server.stats.add(&tally)
	}()
	now := time.Now()
	for i := range batch {
		o, goOn := &batch[i], true
		if o.request == nil {
			w.buf = wire.AppendEvent(w.buf, o.zxid, o.event, o.path)
		} else {
			goOn = w.appendReply(o.request)
		}
		tally.count(o.request, now, w.zxid)
		if len(w.buf) >= flushSize || i == len(batch)-1 || !goOn {
			if !w.flush(tally.received > 0) || !goOn {
				return false
			}
		}
	}
	return true
}

// noteLimit logs a refusal at a limit, since the protocol cannot say which it was.
func (c *conn) noteLimit(err error) {
	if errors.Is(err, backend.ErrTooLarge) || errors.Is(err, tree.ErrQuotaExceeded) {
		c.server.warnings.Warn("refused a client's request at a limit", "client", c.host, "error", err)
	}
}

func (w *writer) appendReply(req *request) (goOn bool) {
	if req.Err != nil {
		w.noteLimit(req.Err)
	}
	code, answerable := wire.CodeOf(req.Err)
	if !answerable {
		return false
	}
	zxid := max(req.Zxid, w.zxid)
	switch {
	case req.Asked == zkops.OpAuth || req.Asked == zkops.OpSASL:
		zxid = 0
	case req.Asked == zkops.OpPing:
		req.Xid, w.zxid = wire.XidPing, zxid
	case req.last && errors.Is(req.Err, wire.ErrUnknownOpcode):
		zxid = -1
	default:
		w.zxid = zxid
	}
	if req.Asked == zkops.OpGetData && req.Data.Len() >= flushSize {
		return w.sendLarge(req, zxid)
	}
	w.buf = req.AppendReply(w.buf, zxid, code)
	return !req.last
}

// sendLarge sends a value from the tree's own bytes, so a thousand clients that read it
// slowly hold no copy.
func (w *writer) sendLarge(req *request, zxid int64) bool {
	buf, gap := req.AppendReplyAround(w.buf, zxid)
	data := req.Data.String()
	// A Write must neither change nor keep its argument.
	n, err := (&net.Buffers{buf[:gap], unsafe.Slice(unsafe.StringData(data), len(data)), buf[gap:]}).WriteTo(w.sock)
	w.sent.Add(n)
	if w.buf = buf[:0]; err == nil {
		w.session.Load().Touch()
	}
	return err == nil
}

func (w *writer) flush(hasReplies bool) bool {
	if len(w.buf) == 0 {
		return true
	}
	out := w.buf
	if w.buf = w.buf[:0]; cap(out) > 4*flushSize {
		w.buf = nil
	}
	var err error
	for piece := out; len(piece) > 0 && err == nil; { // so that its progress shows
		var n int
		n, err = w.sock.Write(piece[:min(len(piece), 4*flushSize)])
		w.sent.Add(int64(n))
		piece = piece[n:]
	}
	// While its requests are left unread, taking bytes is all that a client can do to
	// show life. A trickle of events proves nothing: a dead client's socket takes those.
	if err == nil && (hasReplies || w.outbox.backedUp()) {
		w.session.Load().Touch()
	}
	return err == nil
}
