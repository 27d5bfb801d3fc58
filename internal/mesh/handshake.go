package mesh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// Each end opens with a greeting: the magic, the protocol version, its own id
// and the id that it takes the other end for, a byte each.
const (
	magic            = "zooid"
	protocolVersion  = 1
	handshakeTimeout = 3 * time.Second
)

// greet runs the handshake. The end that dialled knows whom it expects and speaks
// first; the other passes 0. claim is told who the peer is before this end speaks,
// and may refuse.
func greet(conn net.Conn, self, expected int, claim func(peer int) error) error {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	say := func(to int) error {
		_, err := conn.Write(append([]byte(magic), protocolVersion, byte(self), byte(to)))
		return err
	}
	claimAndSay := func(to int) error {
		if err := claim(to); err != nil {
			return err
		}
		return say(to)
	}
	if expected != 0 {
		if err := claimAndSay(expected); err != nil {
			return err
		}
	}
	var theirs [len(magic) + 3]byte
	if _, err := io.ReadFull(conn, theirs[:]); err != nil {
		return fmt.Errorf("handshake: %w", err)
	}
	if string(theirs[:len(magic)]) != magic {
		return errors.New("the other end is not a zooid peer, or only one end uses TLS")
	}
	version, peer, takenFor := theirs[len(magic)], int(theirs[len(magic)+1]), int(theirs[len(magic)+2])
	var err error
	switch {
	case version != protocolVersion:
		err = fmt.Errorf("the other end speaks peer protocol %d, and this node %d", version, protocolVersion)
	case peer == self || peer == 0:
		err = fmt.Errorf("the other end has id %d: each node needs its own", peer)
	case expected != 0 && peer != expected:
		err = fmt.Errorf("the address is that of node %d: Peers must be the same on every node", peer)
	case takenFor != self:
		err = fmt.Errorf("node %d takes this node for node %d: Peers must be the same on every node", peer, takenFor)
	}
	if expected == 0 && err != nil {
		_ = say(peer) // so that the other end can name the cause too
	} else if expected == 0 {
		err = claimAndSay(peer)
	}
	if err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}
