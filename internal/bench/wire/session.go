package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	opCreate   = 1
	opDelete   = 2
	opExists   = 3
	opGetData  = 4
	opSetData  = 5
	opSync     = 9
	opAddWatch = 106
	opClose    = -11

	xidEvent    = -1
	replyHeader = 16 // bytes: xid, zxid and error
)

// A session queues requests in out until flush, and reads replies in order.
// It writes raw frames, so as to take little of the CPU that the servers need.
type session struct {
	conn        net.Conn
	in          *bufio.Reader
	out, frame  []byte
	sent, acked int32
}

func dial(addr string, deadline time.Time) (*session, error) {
	const length, timeoutMillis, passwordSize = 45, 40000, 16
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}
	s.ints(length, 0, 0, 0, timeoutMillis, 0, 0) // the zeros are the version, the last zxid and the session id
	s.blob(make([]byte, passwordSize))
	s.out = append(s.out, 0) // not read-only
	if err := errors.Join(conn.SetDeadline(deadline), s.flush(), s.readFrame()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

func (s *session) ints(values ...int32) {
	for _, v := range values {
		s.out = binary.BigEndian.AppendUint32(s.out, uint32(v))
	}
}

func (s *session) blob(b []byte) {
	s.ints(int32(len(b)))
	s.out = append(s.out, b...)
}

func (s *session) send(op int32, path, data []byte) {
	const allPermissions, persistent, anyVersion = 31, 0, -1
	start := len(s.out)
	s.sent++
	s.ints(0, s.sent, op)
	if op != opClose {
		s.blob(path)
	}
	switch op {
	case opCreate:
		s.blob(data)
		s.ints(1, allPermissions)
		s.blob([]byte("world"))
		s.blob([]byte("anyone"))
		s.ints(persistent)
	case opSetData:
		s.blob(data)
		s.ints(anyVersion)
	case opDelete:
		s.ints(anyVersion)
	case opGetData, opExists:
		s.out = append(s.out, 0) // no watch
	case opAddWatch:
		s.ints(persistent)
	}
	binary.BigEndian.PutUint32(s.out[start:], uint32(len(s.out)-start-4))
}

func (s *session) flush() error {
	_, err := s.conn.Write(s.out)
	s.out = s.out[:0]
	return err
}

// readFrame consumes a whole frame or nothing, so a timeout leaves the stream usable.
// The frame is valid until the next read.
func (s *session) readFrame() error {
	head, err := s.in.Peek(4)
	if err != nil {
		return err
	}
	n := int(binary.BigEndian.Uint32(head))
	if n < replyHeader || n > 4<<20 {
		return fmt.Errorf("a frame of %d bytes", n)
	}
	if 4+n > s.in.Size() {
		s.in = bufio.NewReaderSize(s.in, 2*n)
	}
	whole, err := s.in.Peek(4 + n)
	if err != nil {
		return err
	}
	s.frame = whole[4:]
	_, err = s.in.Discard(len(whole))
	return err
}

// reply returns the body of the next reply, passing over watch events.
func (s *session) reply() ([]byte, error) {
	for {
		if err := s.readFrame(); err != nil {
			return nil, err
		}
		xid, code := int32(binary.BigEndian.Uint32(s.frame)), int32(binary.BigEndian.Uint32(s.frame[replyHeader-4:]))
		if xid == xidEvent {
			continue
		}
		if s.acked++; xid != s.acked || code != 0 {
			return nil, fmt.Errorf("request %d got xid %d, error %d", s.acked, xid, code)
		}
		return s.frame[replyHeader:], nil
	}
}

// drain sends what is queued, and passes the body of each reply to each.
func (s *session) drain(each func(reply []byte)) error {
	if err := s.flush(); err != nil {
		return err
	}
	for s.acked < s.sent {
		body, err := s.reply()
		if err != nil {
			return err
		}
		each(body)
	}
	return nil
}

func ignore([]byte) {}

func (s *session) call(op int32, path []byte) error {
	s.send(op, path, nil)
	return s.drain(ignore)
}

func (s *session) close() {
	defer s.conn.Close()
	_ = s.call(opClose, nil) // a session that this fails to close expires
}
