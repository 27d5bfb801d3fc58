package main

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/zooid/zooid/transport"
)

var errCut = errors.New("the node is cut off")

// cuttableTCP is a TCP transport whose connections can send nothing while cut is set.
type cuttableTCP struct{ cut atomic.Bool }

func (t *cuttableTCP) Listen(addr string) (net.Listener, error) {
	l, err := transport.TCP{}.Listen(addr)
	if err != nil {
		return nil, err
	}
	return listener{l, t}, nil
}

func (t *cuttableTCP) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return t.wrap(transport.TCP{}.Dial(ctx, addr))
}

func (t *cuttableTCP) wrap(c net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return conn{c, t}, nil
}

type listener struct {
	net.Listener
	owner *cuttableTCP
}

func (l listener) Accept() (net.Conn, error) { return l.owner.wrap(l.Listener.Accept()) }

type conn struct {
	net.Conn
	owner *cuttableTCP
}

func (c conn) Write(b []byte) (int, error) {
	if c.owner.cut.Load() {
		return 0, errCut
	}
	return c.Conn.Write(b)
}
