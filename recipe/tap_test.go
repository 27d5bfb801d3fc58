package recipe_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/internal/zk/wire"
)

// A tap sits on a client's connections. It counts events, and can spoil one request.
type tap struct {
	*client.Client
	dial   func(ctx context.Context, addr string) (net.Conn, error)
	events atomic.Int32

	mu        sync.Mutex
	countdown int
	mishap    mishap
	cancel    func()
}

type mishap struct {
	name                              string
	cancels, losesRequest, losesReply bool
}

// runTapped is testserver.RunRemote for a test whose clients have taps.
func runTapped(t *testing.T, test func(t *testing.T, ctx context.Context, connect func() *tap)) {
	if os.Getenv("ZOOID_TEST_SERVER") != "" {
		testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
			test(t, ctx, func() *tap {
				p := &tap{dial: func(ctx context.Context, addr string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "tcp", addr)
				}}
				p.Client = server.Connect(client.WithDialer(p.connect))
				return p
			})
		})
		return
	}
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		test(t, ctx, func() *tap {
			p := &tap{dial: cluster.DialContext}
			p.Client = cluster.Dial(1, client.WithDialer(p.connect))
			return p
		})
	})
}

// arm brings a mishap on the nth request from now, counted from 1.
func (p *tap) arm(nth int, m mishap, cancel func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countdown, p.mishap, p.cancel = nth, m, cancel
}

// disarm reports whether the mishap has happened.
func (p *tap) disarm() (struck bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	struck, p.countdown = p.countdown <= 0, 0
	return struck
}

func (p *tap) nextMishap() mishap {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.countdown--; p.countdown != 0 {
		return mishap{}
	}
	if p.mishap.cancels {
		p.cancel()
	}
	return p.mishap
}

func (p *tap) connect(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := p.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return &tappedConn{Conn: conn, tap: p}, nil
}

// A tappedConn relies on each frame starting with its length and then its xid. A handshake
// has 0 there, and the xids of pings and the like are negative.
type tappedConn struct {
	net.Conn
	tap    *tap
	doomed atomic.Int32 // the xid whose reply is to be lost
	unread []byte
}

func word(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) }

func (c *tappedConn) Write(frames []byte) (int, error) {
	for rest := frames; len(rest) > 0; {
		frame := rest[:4+word(rest)]
		if xid := word(frame[4:]); xid > 0 {
			if m := c.tap.nextMishap(); m.losesRequest {
				return 0, errors.Join(io.ErrClosedPipe, c.Close())
			} else if m.losesReply {
				c.doomed.Store(xid)
			}
		}
		if _, err := c.Conn.Write(frame); err != nil {
			return 0, err
		}
		rest = rest[len(frame):]
	}
	return len(frames), nil
}

func (c *tappedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		frame := make([]byte, 4)
		if _, err := io.ReadFull(c.Conn, frame); err != nil {
			return 0, err
		}
		frame = append(frame, make([]byte, word(frame))...)
		if _, err := io.ReadFull(c.Conn, frame[4:]); err != nil {
			return 0, err
		}
		if xid := word(frame[4:]); xid == wire.XidEvent {
			c.tap.events.Add(1)
		} else if xid > 0 && xid == c.doomed.Load() {
			return 0, io.ErrClosedPipe
		}
		c.unread = frame
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
