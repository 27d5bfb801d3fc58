package zkops

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
)

// A Record is one entry of zooid's log: sequence, session and token as longs, a byte
// of flags, the opcode as an int, and the request's body.
type Record struct {
	// Sequence numbers the writes of one attachment from 1. It is 0 in the records
	// that begin an attachment and in those that the leader makes.
	Sequence uint64
	Session  int64
	Token    uint64
	// EnforceQuotas is the admitting node's setting, which must not differ by replica.
	EnforceQuotas bool
	Opcode        Opcode

	Op         tree.Op        // a single operation
	Ops        []tree.Op      // OpMulti
	Identities []acl.Identity // OpAuth, and those that an attachment starts with
	Attach     Attach         // OpCreateSession, OpResumeSession
}

// Attach is the body of a record that begins an attachment.
type Attach struct {
	Server   uint8
	Previous uint64 // the token that a resume replaces
	Timeout  time.Duration
	Password session.PasswordHash
}

const headerSize = 29

// Encode returns the record's bytes, which share nothing with it.
func (r *Record) Encode() []byte {
	b := EncodeWrite(r.Opcode, r.Token, r.EnforceQuotas, &r.Op, r.Ops)
	Number(b, r.Sequence, r.Session)
	switch r.Opcode {
	case OpCreateSession, OpResumeSession:
		a := &r.Attach
		b = jute.AppendLong(jute.AppendInt(b, int32(a.Server)), int64(a.Previous))
		b = jute.AppendBuffer(jute.AppendLong(b, a.Timeout.Milliseconds()), a.Password[:])
		return appendIdentities(b, r.Identities)
	case OpAuth:
		return appendIdentities(b, r.Identities)
	default:
		return b
	}
}

// EncodeWrite is Encode for a record that changes the tree, and spares making a Record.
// Of any other it gives the header.
func EncodeWrite(code Opcode, token uint64, enforceQuotas bool, op *tree.Op, ops []tree.Op) []byte {
	const numbersSize = 16
	size := headerSize + SizeOfRequest(op, ops)
	b := jute.AppendLong(make([]byte, numbersSize, size), int64(token))
	b = jute.AppendInt(jute.AppendBool(b, enforceQuotas), int32(code))
	switch {
	case code.AboutSession():
		return b
	case code == OpMulti:
		return AppendMulti(b, ops)
	default:
		return AppendOp(b, code, op)
	}
}

// Number fills in the sequence and session of an encoded record, so that the
// encoding can be done before the lock that orders writes is taken.
func Number(record []byte, sequence uint64, session int64) {
	binary.BigEndian.PutUint64(record, sequence)
	binary.BigEndian.PutUint64(record[8:], uint64(session))
}

// Decode fills r from b. The operations share b's memory.
func (r *Record) Decode(b []byte) (err error) {
	in := jute.NewReader(b)
	r.Sequence, r.Session, r.Token = uint64(in.Long()), in.Long(), uint64(in.Long())
	r.EnforceQuotas, r.Opcode = in.Bool(), Opcode(in.Int())
	r.Ops, r.Identities = nil, nil
	switch r.Opcode {
	case OpCloseSession, OpExpireSession:
	case OpCreateSession, OpResumeSession:
		r.Attach = Attach{Server: uint8(in.Int()), Previous: uint64(in.Long()), Timeout: time.Duration(in.Long()) * time.Millisecond}
		copy(r.Attach.Password[:], in.Buffer())
		r.Identities = readIdentities(&in)
	case OpAuth:
		r.Identities = readIdentities(&in)
	case OpMulti:
		r.Ops, err = readMulti(&in)
		return err
	default:
		return ReadOp(&in, r.Opcode, &r.Op)
	}
	return in.Err()
}

func appendIdentities(dst []byte, identities []acl.Identity) []byte {
	dst = jute.AppendInt(dst, int32(len(identities)))
	for _, who := range identities {
		dst = jute.AppendString(jute.AppendString(dst, who.Scheme), who.ID)
	}
	return dst
}

// readIdentities copies them, since a session keeps them.
func readIdentities(r *jute.Reader) (identities []acl.Identity) {
	for range r.Count(8) {
		identities = append(identities, acl.Identity{Scheme: strings.Clone(r.Text()), ID: strings.Clone(r.Text())})
	}
	return identities
}
