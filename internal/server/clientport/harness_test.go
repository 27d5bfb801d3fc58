package clientport_test

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const timeout = 9 * time.Second

// A site is an ensemble on fake time. Its clients have a network of their own, which
// never fails.
type site struct {
	*testing.T
	peers, clients *transport.Network
	nodes          map[string]*embed.Node
}

var names = []string{"a", "b", "c"}

func onSite(t *testing.T, size int, change func(*embed.Config), story func(s *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, peers: transport.NewNetwork(), clients: transport.NewNetwork(), nodes: map[string]*embed.Node{}}
		peers := map[int]string{}
		for i := 0; i < size && size > 1; i++ {
			peers[i+1] = names[i] + ":2888"
		}
		for i, name := range names[:size] {
			listener, err := s.clients.Host(name).Listen(name)
			require.NoError(t, err)
			cfg := embed.Config{
				ID: i + 1, Peers: peers, FS: txnlog.NewMemFS(), Transport: s.peers.Host(name), ClientListener: listener,
				Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
			}
			if change != nil {
				change(&cfg)
			}
			node, err := embed.Start(cfg)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, node.Close()) })
			s.nodes[name] = node
		}
		time.Sleep(time.Second)
		story(s)
	})
}

// roles returns the leader and then the followers.
func (s *site) roles() (leader, follower, other string) {
	i := s.nodes["a"].Status().Leader - 1
	return names[i], names[(i+1)%3], names[(i+2)%3]
}

// A stockClient speaks the protocol a frame at a time.
type stockClient struct {
	*testing.T
	net.Conn
	frames wire.FrameReader
	xid    int32
	wire.Handshake
}

func (s *site) dial(node string) *stockClient {
	conn, err := s.clients.Host("client").Dial(s.Context(), node)
	require.NoError(s, err)
	return newStockClient(s.T, conn)
}

func newStockClient(t *testing.T, conn net.Conn) *stockClient {
	t.Cleanup(func() { _ = conn.Close() })
	return &stockClient{T: t, Conn: conn, frames: wire.FrameReader{In: conn, Limit: 1 << 30}}
}

func (s *site) connect(node string) *stockClient {
	c := s.dial(node)
	require.True(s, c.greet(wire.Handshake{Timeout: timeout}))
	return c
}

// greet reports whether the server answered.
func (c *stockClient) greet(hello wire.Handshake) bool {
	c.write(hello.AppendRequest(nil))
	frame, err := c.frames.Next()
	if err != nil {
		return false
	}
	c.Handshake, err = wire.ReadHandshakeReply(frame)
	require.NoError(c, err)
	return true
}

func (c *stockClient) write(b []byte) {
	c.Helper()
	_, err := c.Write(b)
	require.NoError(c, err)
}

func (c *stockClient) sendRaw(op zkops.Opcode, body []byte) {
	c.xid++
	c.write(wire.EndFrame(append(jute.AppendInt(jute.AppendInt(wire.BeginFrame(nil), c.xid), int32(op)), body...), 0))
}

func (c *stockClient) send(req backend.Request) {
	const header = 12
	c.sendRaw(req.Opcode, wire.EncodeRequest(&req)[header:])
}

type reply struct {
	wire.ReplyHeader
	jute.Reader
}

func (c *stockClient) receive() *reply {
	c.Helper()
	frame, err := c.frames.Next()
	require.NoError(c, err)
	r := &reply{Reader: jute.NewReader(frame)}
	r.ReplyHeader = wire.ReadReplyHeader(&r.Reader)
	return r
}

func (c *stockClient) call(req backend.Request) *reply {
	c.Helper()
	c.send(req)
	return c.receive()
}

func (c *stockClient) callRaw(op zkops.Opcode, body []byte) *reply {
	c.Helper()
	c.sendRaw(op, body)
	return c.receive()
}

func (c *stockClient) want(code wire.Code, req backend.Request) {
	c.Helper()
	require.Equal(c, code, c.call(req).Code)
}

// wantClosed returns how long the server took to close, with nothing more to say.
func (c *stockClient) wantClosed() time.Duration {
	c.Helper()
	began := time.Now()
	_, err := c.frames.Next()
	require.Error(c, err)
	return time.Since(began)
}

func (s *site) word(node, word string) string {
	c := s.dial(node)
	c.write([]byte(word + "\n"))
	answer, err := io.ReadAll(c)
	require.NoError(s, err)
	return string(answer)
}

func create(path string, mode tree.Mode, list acl.List) backend.Request {
	op := tree.Op{Kind: tree.Create, Path: path, ACL: list, Mode: mode}
	return backend.Request{Opcode: zkops.OpCreate2, Op: op}
}

func set(path string, data []byte) backend.Request {
	return backend.Request{Opcode: zkops.OpSetData, Op: tree.Op{Kind: tree.SetData, Path: path, Data: data, Version: tree.AnyVersion}}
}

func get(path string) backend.Request {
	return backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: path}}
}

func auth(scheme, credential string) backend.Request {
	return backend.Request{Opcode: zkops.OpAuth, Op: tree.Op{Path: scheme, Data: []byte(credential)}}
}

var ping = backend.Request{Opcode: zkops.OpPing}

// ZooKeeper's codes.
const (
	ok            wire.Code = 0
	marshalling   wire.Code = -5
	unimplemented wire.Code = -6
	badArguments  wire.Code = -8
	noNode        wire.Code = -101
	noAuth        wire.Code = -102
	badVersion    wire.Code = -103
	authFailed    wire.Code = -115
	notReadOnly   wire.Code = -119
	quotaExceeded wire.Code = -125
)
