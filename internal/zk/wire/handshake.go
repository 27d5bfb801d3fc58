package wire

import (
	"bytes"
	"time"

	"github.com/zooid/zooid/internal/zk/jute"
)

// A Handshake is the first message, either way.
type Handshake struct {
	// LastZxid is the last that the client has seen. A reply has none.
	LastZxid int64
	// Timeout is 0 in the reply that says "expired".
	Timeout  time.Duration
	Session  int64
	Password []byte
	// ReadOnly is a last byte that old clients neither send nor expect.
	HasReadOnly, ReadOnly bool
}

// AppendRequest appends the client's frame.
func (h *Handshake) AppendRequest(dst []byte) []byte {
	return h.appendRest(jute.AppendLong(jute.AppendInt(BeginFrame(dst), 0), h.LastZxid), len(dst))
}

// AppendReply appends the server's frame.
func (h *Handshake) AppendReply(dst []byte) []byte {
	return h.appendRest(jute.AppendInt(BeginFrame(dst), 0), len(dst))
}

func (h *Handshake) appendRest(dst []byte, start int) []byte {
	password := h.Password
	if password == nil {
		password = make([]byte, 16)
	}
	dst = jute.AppendBuffer(jute.AppendLong(jute.AppendInt(dst, int32(h.Timeout.Milliseconds())), h.Session), password)
	if h.HasReadOnly {
		dst = jute.AppendBool(dst, h.ReadOnly)
	}
	return EndFrame(dst, start)
}

// ReadHandshakeRequest decodes the client's frame.
func ReadHandshakeRequest(frame []byte) (Handshake, error) {
	r := jute.NewReader(frame)
	r.Int() // the protocol version, which has never changed
	return readRest(&r, Handshake{LastZxid: r.Long()})
}

// ReadHandshakeReply decodes the server's frame.
func ReadHandshakeReply(frame []byte) (Handshake, error) {
	r := jute.NewReader(frame)
	r.Int()
	return readRest(&r, Handshake{})
}

func readRest(r *jute.Reader, h Handshake) (Handshake, error) {
	h.Timeout, h.Session, h.Password = time.Duration(r.Int())*time.Millisecond, r.Long(), bytes.Clone(r.Buffer())
	if h.HasReadOnly = r.Len() > 0; h.HasReadOnly {
		h.ReadOnly = r.Bool()
	}
	return h, r.Err()
}
