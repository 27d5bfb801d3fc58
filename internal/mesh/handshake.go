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

// greet runs the handshake and returns the peer's id. The end that dialled
// knows whom it expects and speaks first; the other passes 0.
func greet(conn net.Conn, self, expected int) (peer int, err error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return 0, err
	}
	say := func(to int) error {
		_, err := conn.Write(append([]byte(magic), protocolVersion, byte(self), byte(to)))
		return err
	}
	if expected != 0 {
		if err := say(expected); err != nil {
			return 0, err
		}
	}
	var theirs [len(magic) + 3]byte
	if _, err := io.ReadFull(conn, theirs[:]); err != nil {
		return 0, fmt.Errorf("handshake: %w", err)
	}
	if string(theirs[:len(magic)]) != magic {
		return 0, errors.New("the other end is not a zooid peer, or only one end uses TLS")
	}
	version, peer, takenFor := theirs[len(magic)], int(theirs[len(magic)+1]), int(theirs[len(magic)+2])
	if expected == 0 {
		// Answering before judging lets the other end name the cause too.
		if err := say(peer); err != nil {
			return 0, err
		}
	}
	switch {
	case version != protocolVersion:
		return 0, fmt.Errorf("the other end speaks peer protocol %d, and this node %d", version, protocolVersion)
	case peer == self || peer == 0:
		return 0, fmt.Errorf("the other end has id %d: each node needs its own", peer)
	case expected != 0 && peer != expected:
		return 0, fmt.Errorf("the address is that of node %d: Peers must be the same on every node", peer)
	case takenFor != self:
		return 0, fmt.Errorf("node %d takes this node for node %d: Peers must be the same on every node", peer, takenFor)
	}
	return peer, conn.SetDeadline(time.Time{})
}
