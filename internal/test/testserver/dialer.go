package testserver

import (
	"context"
	"net"
	"sync"
	"syscall"
)

// A cuttableDialer makes one client's connections to the server, and lets a test cut the client off.
type cuttableDialer struct {
	dial func(ctx context.Context, addr string) (net.Conn, error)

	mu   sync.Mutex
	down bool
	conn net.Conn // the most recent connection
}

func (d *cuttableDialer) connect(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := d.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conn = conn
	if d.down {
		_ = conn.Close() // the connection was never used, so no data can be lost
		return nil, syscall.ECONNREFUSED
	}
	return conn, nil
}

// cut closes the current connection, and refuses new ones until [cuttableDialer.restore] is called.
func (d *cuttableDialer) cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.down = true
	_ = d.conn.Close() // the client may have closed it already
}

func (d *cuttableDialer) restore() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.down = false
}
