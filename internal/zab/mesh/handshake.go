package mesh

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// Each end opens with a greeting: a magic word, the greeting's version, its own id and the id
// that it takes the other end for, a byte each. The end that dialled speaks first. A listener
// that has another node under the dialler's id takes it for a stranger.
//
// A node of the first release accepts only version 1, so that is sent for as long as protocol 1
// is in force. From then on it is 2, and later protocols are told apart by the heartbeats.
const (
	linkMagic        = "zooid"
	probeMagic       = "probe"
	lastGreeting     = 2
	handshakeTimeout = 3 * time.Second
)

type greeting struct {
	probe             bool
	version, from, to int
}

var (
	errNotPeer   = errors.New("the other end is not a zooid peer, or only one end uses TLS")
	errUntrusted = errors.New("the other end has another Secret, or refuses this node's certificate")
	errSharedID  = errors.New("two nodes have that id, or one belongs to another ensemble")
)

func (m *Mesh) say(conn net.Conn, probe bool, to int) error {
	magic := linkMagic
	if probe {
		magic = probeMagic
	}
	_, err := conn.Write(append([]byte(magic), byte(min(m.protocol(), lastGreeting)), byte(m.cfg.ID), byte(to)))
	return err
}

func readGreeting(conn net.Conn) (greeting, error) {
	const size = len(linkMagic)
	var b [size + 3]byte
	if _, err := io.ReadFull(conn, b[:]); err != nil {
		return greeting{}, explainHandshake(err)
	}
	magic := string(b[:size])
	if magic != linkMagic && magic != probeMagic {
		return greeting{}, errNotPeer
	}
	return greeting{probe: magic == probeMagic, version: int(b[size]), from: int(b[size+1]), to: int(b[size+2])}, nil
}

// check is given the peer that this end has dialled, or stranger.
func (g greeting) check(self, expected int) error {
	switch {
	case g.version < 1 || g.version > lastGreeting:
		return fmt.Errorf("the other end speaks peer protocol %d, and this node %d", g.version, lastGreeting)
	case g.from == self || g.from == stranger:
		return fmt.Errorf("the other end has id %d: each node needs its own", g.from)
	case expected != stranger && g.from != expected:
		return fmt.Errorf("the address is that of node %d: Peers must be the same on every node", g.from)
	case g.to == stranger:
		return fmt.Errorf("node %d is already connected to a node %d: %w", g.from, self, errSharedID)
	case g.to != self:
		return fmt.Errorf("node %d takes this node for node %d: Peers must be the same on every node", g.from, g.to)
	}
	return nil
}

// greet runs the handshake of the end that dialled.
func (m *Mesh) greet(c *connection, probe bool) error {
	if err := c.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	if !probe {
		if err := m.claim(c); err != nil {
			return err
		}
	}
	if err := m.say(c, probe, c.peer); err != nil {
		return err
	}
	theirs, err := readGreeting(c)
	if err != nil {
		return err
	}
	return theirs.check(m.cfg.ID, c.peer)
}

// welcome runs the handshake of the end that was dialled, and reports whether that was a probe.
func (m *Mesh) welcome(c *connection) (probe bool, err error) {
	if err := c.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return false, err
	}
	theirs, err := readGreeting(c)
	if err != nil {
		return false, err
	}
	if err := theirs.check(m.cfg.ID, stranger); err != nil {
		_ = m.say(c, theirs.probe, theirs.from) // so that the other end can name the cause too
		return false, err
	}
	c.peer = theirs.from
	if !theirs.probe {
		err = m.claim(c)
	}
	if errors.Is(err, errSharedID) {
		_ = m.say(c, false, stranger) // likewise
	}
	if err != nil {
		return false, err
	}
	return theirs.probe, m.say(c, theirs.probe, c.peer)
}

// explainHandshake adds what the errors of crypto/tls mean between peers.
func explainHandshake(err error) error {
	if _, garbled := errors.AsType[tls.RecordHeaderError](err); garbled {
		return errNotPeer
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return fmt.Errorf("%w: %w", errUntrusted, err)
	}
	return fmt.Errorf("handshake: %w", err)
}
