// Package session keeps the sessions of a replicated service.
//
// A [Tracker] has two halves. The table of sessions is replicated state: every
// replica changes it with the same calls, in log order. Expiry belongs to the
// leader, which learns from the tracker whose time is up and proposes their end.
// The package reads no clock: time is an argument.
package session

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/acl"
)

var (
	// ErrExpired means that there is no such session, or that the password is wrong.
	ErrExpired = errors.New("the session has expired")
	// ErrMoved means that the session has another attachment now.
	ErrMoved = errors.New("the session has moved")
)

// An Attachment is a session's stay on one server. It begins when the session is
// opened or resumed, and writes of any earlier one are refused from then on.
type Attachment struct {
	// Token names the attachment. The server picks it at random.
	Token    uint64
	Timeout  time.Duration
	Password PasswordHash
	Caller   acl.Caller
}

// A Session is one row of the table.
type Session struct {
	ID int64
	Attachment
	// Sequence is the number of the attachment's last applied write.
	Sequence uint64
	// Patience is what expiry waits for: the longest timeout of any attachment. The
	// server of an earlier one may not have heard of the move, and counts on its own.
	Patience time.Duration
}

// PasswordHash stands for a session's password in the log.
type PasswordHash [sha256.Size]byte

// HashPassword returns the hash of a random password.
func HashPassword(password []byte) PasswordHash { return sha256.Sum256(password) }

// Limits bound the timeouts that a server grants.
type Limits struct{ Min, Max time.Duration }

// Negotiate returns the timeout to grant, in whole milliseconds.
func (l Limits) Negotiate(asked time.Duration) time.Duration {
	return min(max(asked, l.Min), l.Max).Truncate(time.Millisecond)
}

// An id holds the server's id in its top 8 bits, 40 bits of time, and a counter.
const (
	counterBits = 16
	serialBits  = 56
	serialMask  = 1<<serialBits - 1
)

// hash covers everything but the sequence, which changes with every write.
func (s *Session) hash() uint64 {
	text := fmt.Appendf(nil, "%d %d %d %d %x", s.ID, s.Token, int64(s.Timeout), int64(s.Patience), s.Password[:])
	for _, who := range s.Caller {
		text = fmt.Appendf(text, " %d:%s%d:%s", len(who.Scheme), who.Scheme, len(who.ID), who.ID)
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:]) | 1 // odd, so that every write moves the digest
}
