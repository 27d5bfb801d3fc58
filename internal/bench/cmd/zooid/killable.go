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

// killableTCP is a TCP transport that can close all its sockets at once, as happens when a process is killed. It
// returns connections unwrapped, so it adds no cost to a write.
type killableTCP struct {
	mu      sync.Mutex
	dead    bool
	sockets []io.Closer // every socket ever opened; a run opens only a few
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

// adopt registers a socket for [killableTCP.kill] to close. If the transport is already dead, adopt closes the
// socket and returns an error.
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
