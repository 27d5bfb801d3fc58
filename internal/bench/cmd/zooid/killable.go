package main

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/zooid/zooid/transport"
)

var errKilled = errors.New("the node was killed")

// killableTCP is loopback TCP that can lose all its sockets at once, as a killed
// process does. It hands connections out unwrapped, so it costs a write nothing.
type killableTCP struct {
	mu      sync.Mutex
	dead    bool
	sockets []io.Closer // all that were ever opened: a run makes few
}

func (k *killableTCP) Listen(addr string) (net.Listener, error) {
	l, err := transport.TCP{}.Listen(addr)
	if err != nil {
		return nil, err
	}
	return listener{l, k}, k.adopt(l)
}

func (k *killableTCP) Dial(ctx context.Context, addr string) (net.Conn, error) {
	if k.killed() {
		return nil, errKilled
	}
	c, err := transport.TCP{}.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return c, k.adopt(c)
}

// adopt remembers a socket for the kill, or closes it if that has happened.
func (k *killableTCP) adopt(socket io.Closer) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.dead {
		return errors.Join(errKilled, socket.Close())
	}
	k.sockets = append(k.sockets, socket)
	return nil
}

func (k *killableTCP) kill() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dead = true
	for _, socket := range k.sockets {
		_ = socket.Close() // the node may have closed it already
	}
}

func (k *killableTCP) killed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.dead
}

type listener struct {
	net.Listener
	owner *killableTCP
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return c, l.owner.adopt(c)
}
