package testserver

import (
	"context"
	"net"
	"sync"
	"syscall"
)

// A line is one client's way to the server, which a test can cut.
type line struct {
	dial func(ctx context.Context, addr string) (net.Conn, error)

	mu   sync.Mutex
	down bool
	conn net.Conn // the latest
}

func (l *line) connect(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := l.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn = conn; l.down {
		_ = conn.Close() // it was never used
		return nil, syscall.ECONNREFUSED
	}
	return conn, nil
}

func (l *line) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = true
	_ = l.conn.Close() // the client may have been first
}

func (l *line) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
}
