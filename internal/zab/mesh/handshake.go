package mesh

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// In the handshake, each end sends a greeting, starting with the end that dialled:
//
//	5 bytes  "zooid", or "probe" for a probe
//	1 byte   the version of the greeting
//	1 byte   the sender's id
//	1 byte   the id that the sender expects the other end to have
//
// If the listener is already connected to another node with the dialler's id, it tells the dialler so by putting
// unknownPeer in the last byte.
//
// The greeting's version is separate from that of the peer protocol. A node of zooid's first release accepts only
// greeting version 1, so that version is sent while protocol 1 is in force. From protocol 2 on, the greeting's version
// stays 2, and nodes announce later protocols in their heartbeats.
const (
	connectMagic       = "zooid"
	probeMagic         = "probe"
	maxGreetingVersion = 2
	handshakeTimeout   = 3 * time.Second
)

// A greeting is the decoded form of what one end sends in the handshake.
type greeting struct {
	probe             bool
	version, from, to int
}

var (
	errNotPeer   = errors.New("the other end is not a zooid peer, or only one end uses TLS")
	errUntrusted = errors.New("the other end has another Secret, or refuses this node's certificate")
	errSharedID  = errors.New("two nodes have that id, or one belongs to another ensemble")
)

func (m *Mesh) writeGreeting(conn net.Conn, probe bool, to int) error {
	magic := connectMagic
	if probe {
		magic = probeMagic
	}
	version := min(m.protocol(), maxGreetingVersion)
	_, err := conn.Write(append([]byte(magic), byte(version), byte(m.cfg.ID), byte(to)))
	return err
}

func readGreeting(conn net.Conn) (greeting, error) {
	const size = len(connectMagic)
	var b [size + 3]byte
	if _, err := io.ReadFull(conn, b[:]); err != nil {
		return greeting{}, explainHandshake(err)
	}
	magic := string(b[:size])
	if magic != connectMagic && magic != probeMagic {
		return greeting{}, errNotPeer
	}
	return greeting{
		probe:   magic == probeMagic,
		version: int(b[size]),
		from:    int(b[size+1]),
		to:      int(b[size+2]),
	}, nil
}

// check returns an error if the other end is not the node that it should be. The parameter expected is the id of the
// peer that this node dialled, or unknownPeer on an accepted connection.
func (g greeting) check(self, expected int) error {
	switch {
	case g.version < 1 || g.version > maxGreetingVersion:
		return fmt.Errorf("the other end speaks peer protocol %d, but this node speaks at most %d", g.version, maxGreetingVersion)
	case g.from == self || g.from == unknownPeer:
		return fmt.Errorf("the other end has id %d: each node needs its own", g.from)
	case expected != unknownPeer && g.from != expected:
		return fmt.Errorf("the address belongs to node %d: Peers must be the same on every node", g.from)
	case g.to == unknownPeer:
		return fmt.Errorf("node %d is already connected to a node %d: %w", g.from, self, errSharedID)
	case g.to != self:
		return fmt.Errorf("node %d expects node %d at this address: Peers must be the same on every node", g.from, g.to)
	}
	return nil
}

// handshakeAsDialler sends this node's greeting, and checks the reply. Unless c is for a probe, it first registers c
// with [Mesh.claim].
func (m *Mesh) handshakeAsDialler(c *connection, probe bool) error {
	if err := c.SetDeadline(time.Now().Add(m.stretch(handshakeTimeout))); err != nil {
		return err
	}
	if !probe {
		if err := m.claim(c); err != nil {
			return err
		}
	}
	if err := m.writeGreeting(c, probe, c.peer); err != nil {
		return err
	}
	theirs, err := readGreeting(c)
	if err != nil {
		return err
	}
	return theirs.check(m.cfg.ID, c.peer)
}

// handshakeAsListener checks the dialler's greeting, and replies. It reports whether the connection is for a probe.
// If it is not, a successful handshake has registered c with [Mesh.claim].
func (m *Mesh) handshakeAsListener(c *connection) (probe bool, err error) {
	if err := c.SetDeadline(time.Now().Add(m.stretch(handshakeTimeout))); err != nil {
		return false, err
	}
	theirs, err := readGreeting(c)
	if err != nil {
		return false, err
	}
	if err := theirs.check(m.cfg.ID, unknownPeer); err != nil {
		_ = m.writeGreeting(c, theirs.probe, theirs.from) // lets the dialler report the cause too
		return false, err
	}
	c.peer = theirs.from
	if !theirs.probe {
		err = m.claim(c)
	}
	if errors.Is(err, errSharedID) {
		_ = m.writeGreeting(c, false, unknownPeer) // lets the dialler report the cause too
	}
	if err != nil {
		return false, err
	}
	return theirs.probe, m.writeGreeting(c, theirs.probe, c.peer)
}

// explainHandshake translates an error from crypto/tls into its likely cause in the peers' configuration.
func explainHandshake(err error) error {
	if _, garbled := errors.AsType[tls.RecordHeaderError](err); garbled {
		return errNotPeer
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return fmt.Errorf("%w: %w", errUntrusted, err)
	}
	return fmt.Errorf("handshake: %w", err)
}
