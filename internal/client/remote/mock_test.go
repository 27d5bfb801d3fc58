package remote_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/base/clock"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/client/remote"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	timeout       = 12 * time.Second
	checkInterval = timeout / 24
	sessionID     = 7
	password      = "0123456789abcdef"
)

// A mock is a scripted server. It answers pings by itself, and the test gives every other answer.
type mock struct {
	*testing.T
	ctx      context.Context
	network  *transport.Network
	listener net.Listener
	conn     *remote.Conn
	// slept is the time for which the client's machine has been suspended, which its timers do not count.
	slept atomic.Int64
}

// onMock runs a test against a mock, on fake time.
func onMock(t *testing.T, test func(*mock)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		m := &mock{T: t, ctx: ctx, network: transport.NewNetwork()}
		m.listen()
		defer m.network.Unplug("server")
		test(m)
	})
}

func (m *mock) listen() {
	var err error
	m.listener, err = m.network.Host("server").Listen("server:2181")
	require.NoError(m, err)
}

// connect returns a client, and the server's end of its first connection.
func (m *mock) connect() (*client.Client, *peer) {
	var p *peer
	cfg := remote.Config{Hosts: &remote.Ring{Addrs: []string{"server:2181"}}, Dial: m.network.Host("client").Dial}
	cfg.Clock = clock.NewWithSuspensions(func() time.Duration { return time.Duration(m.slept.Load()) }).Elapsed
	dial := func(timeout time.Duration, l backend.Listener, r backend.RenewalListener) (backend.Conn, error) {
		m.conn = remote.Start(cfg, timeout, l, r)
		p = m.accept()
		return m.conn, nil
	}
	c, err := backend.OpenClient[*client.Client](m.ctx, cfg.Clock, dial, client.WithSessionTimeout(timeout))
	require.NoError(m, err)
	m.Cleanup(func() { c.Close() })
	return c, p
}

// A peer is the server's end of one connection.
type peer struct {
	net.Conn
	t           *testing.T
	frames      wire.FrameReader
	hello       wire.Handshake
	requests    chan *wire.Exchange
	pings       atomic.Int32
	ignorePings atomic.Bool // whether to leave pings unanswered
}

// accept accepts a connection and grants its session.
func (m *mock) accept() *peer { return m.acceptHandshake().grant(timeout) }

// acceptHandshake accepts a connection and reads the client's handshake, but does not answer it.
func (m *mock) acceptHandshake() *peer {
	conn, err := m.listener.Accept()
	require.NoError(m, err)
	p := &peer{
		Conn:     conn,
		t:        m.T,
		frames:   wire.FrameReader{In: conn, Limit: 2 << 20},
		requests: make(chan *wire.Exchange, 1024),
	}
	frame, err := p.frames.Next()
	require.NoError(m, err)
	p.hello, err = wire.ReadHandshakeRequest(frame)
	require.NoError(m, err)
	return p
}

// grant answers the handshake and starts to read requests. A timeout of 0 tells the client that its session has expired.
func (p *peer) grant(timeout time.Duration) *peer {
	p.send((&wire.Handshake{Timeout: timeout, Session: sessionID, Password: []byte(password)}).AppendReply(nil))
	go p.read()
	return p
}

func (p *peer) read() {
	defer close(p.requests)
	for {
		frame, err := p.frames.Next()
		if err != nil {
			return
		}
		r := jute.NewReader(append([]byte(nil), frame...))
		x := &wire.Exchange{Xid: r.Int(), WireOpcode: zkops.Opcode(r.Int())}
		x.Err = x.ReadRequest(&r, p)
		if x.WireOpcode != zkops.OpPing {
			p.requests <- x
			continue
		}
		p.pings.Add(1)
		if !p.ignorePings.Load() {
			_, _ = p.Write(x.AppendReply(nil, 0, 0)) // If this write fails, so does the next read.
		}
	}
}

func (*peer) Notify(*backend.Event) {}

func (p *peer) send(bytes []byte) {
	p.t.Helper()
	_, err := p.Write(bytes)
	require.NoError(p.t, err)
}

// expect returns the next request, which must have the given opcode.
func (p *peer) expect(op zkops.Opcode) *wire.Exchange {
	p.t.Helper()
	x := <-p.requests
	require.NotNil(p.t, x, "the client has closed the connection")
	require.NoError(p.t, x.Err)
	require.Equal(p.t, op, x.WireOpcode)
	return x
}

func (p *peer) expectNothing() {
	p.t.Helper()
	synctest.Wait()
	require.Empty(p.t, p.requests)
}

func (p *peer) expectClose() {
	for x := range p.requests {
		p.t.Logf("left unanswered: opcode %d", x.WireOpcode)
	}
}

func (p *peer) reply(x *wire.Exchange, zxid int64, code wire.Code) {
	p.t.Helper()
	p.send(x.AppendReply(nil, zxid, code))
}

// serve answers the next request with success.
func (p *peer) serve(op zkops.Opcode) *wire.Exchange {
	p.t.Helper()
	x := p.expect(op)
	p.reply(x, 1, 0)
	return x
}

func errOf[T any](m *mock, p *client.Pending[T]) error {
	_, err := p.Wait(m.ctx)
	return err
}

// inBackground starts call, lets it run until it blocks, and returns a function that waits for its result.
func inBackground(call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return func() error { return <-done }
}

// timeUntil waits for the client to reach a state, and returns how long that took.
func (m *mock) timeUntil(c *client.Client, want client.State) time.Duration {
	m.Helper()
	began := time.Now()
	for state := range c.States(m.ctx) {
		if state == want {
			return time.Since(began)
		}
	}
	m.Fatalf("the client is %v, and was never %v", c.State(), want)
	return 0
}
