package clientport

import (
	"errors"
	"time"

	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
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

func (w *writer) appendReply(req *request) (goOn bool) {
	code, answerable := wire.CodeOf(req.Err)
	if !answerable {
		return false
	}
	zxid := max(req.Zxid, w.zxid)
	switch {
	case req.Asked == proto.OpAuth || req.Asked == proto.OpSASL:
		zxid = 0
	case req.Asked == proto.OpPing:
		req.Xid, w.zxid = wire.XidPing, zxid
	case req.last && errors.Is(req.Err, wire.ErrUnknownOpcode):
		zxid = -1
	default:
		w.zxid = zxid
	}
	w.buf = req.AppendReply(w.buf, zxid, code)
	return !req.last
}

func (w *writer) flush(hasReplies bool) bool {
	_, err := w.sock.Write(w.buf)
	if w.buf = w.buf[:0]; cap(w.buf) > 4*flushSize {
		w.buf = nil
	}
	// While its requests are left unread, taking bytes is all that a client can do to
	// show life. A trickle of events proves nothing: a dead client's socket takes those.
	if err == nil && (hasReplies || w.outbox.backedUp()) {
		w.session.Load().Touch()
	}
	return err == nil
}
