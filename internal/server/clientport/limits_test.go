package clientport_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func TestWatcherThatIsBehindKeepsItsSessionWhileItsPingsAreLeftUnread(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		writer, slow := s.connect("a"), s.connect("a")
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		slow.want(ok, addWatch("/", watch.Recursive))
		const seconds, eventsPerSecond = 30, 8
		for range seconds * eventsPerSecond {
			writer.want(ok, set(longestPath, nil))
		}
		for range seconds {
			slow.send(ping)
			time.Sleep(time.Second)
			for range eventsPerSecond {
				require.Equal(s, wire.XidEvent, slow.receive().Xid)
			}
		}
		require.Equal(s, wire.XidPing, slow.receive().Xid)
	})
}

func TestEventsKeepNoSilentClientAlive(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		writer, silent := s.connect("a"), s.connect("a")
		silent.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		silent.want(ok, addWatch("/", watch.Persistent))
		for range 12 {
			time.Sleep(timeout / 10)
			writer.want(ok, set("/", nil))
		}
		writer.want(noNode, get("/mine"))
	})
}

func TestLongRequestsAreLeftUnreadWhileTheirRepliesAre(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		frame := wire.EncodeRequest(&backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: strings.Repeat("p", 1<<20)}})
		require.NoError(s, c.SetWriteDeadline(time.Now().Add(time.Second)))
		taken, err := c.Write(bytes.Repeat(frame, 30))
		require.Error(s, err)
		require.Less(s, taken, 24<<20)
	})
}

func TestMultiReadWithAnImmenseAnswerIsRefused(t *testing.T) {
	multiRead := func(reads int) []byte {
		step := jute.AppendBool(jute.AppendString(zkops.AppendMultiHeader(nil, zkops.OpGetData, false, -1), "/"), false)
		return zkops.AppendMultiHeader(bytes.Repeat(step, reads), zkops.OpError, true, -1)
	}
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		c.want(ok, set("/", make([]byte, 1<<20)))
		require.Equal(s, badArguments, c.callRaw(zkops.OpMultiRead, multiRead(65)).Code)
		require.Equal(s, ok, c.callRaw(zkops.OpMultiRead, multiRead(2)).Code)
	})
}

// A cloggedListener's sockets take no more bytes once clog is closed, as when their
// buffers are full.
type cloggedListener struct {
	net.Listener
	clog chan struct{}
}

type cloggedConn struct {
	net.Conn
	clog chan struct{}
}

func (l cloggedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return cloggedConn{conn, l.clog}, err
}

func (c cloggedConn) Write(p []byte) (int, error) {
	select {
	case <-c.clog:
		return c.Conn.Write(make([]byte, 2<<20))
	default:
		return c.Conn.Write(p)
	}
}

func TestCloseWaitsForNoTLSClient(t *testing.T) {
	var clog chan struct{}
	pool := x509.NewCertPool()
	secure := func(c *embed.Config) {
		clog = make(chan struct{})
		config := &tls.Config{Certificates: []tls.Certificate{selfSigned(t, pkix.Name{CommonName: "server"}, pool)}}
		c.ClientListener = tls.NewListener(cloggedListener{c.ClientListener, clog}, config)
	}
	onSite(t, 1, secure, func(s *site) {
		c := newStockClient(s.T, tls.Client(s.dial("a").Conn, &tls.Config{RootCAs: pool, ServerName: "127.0.0.1"}))
		require.True(s, c.greet(wire.Handshake{Timeout: timeout}))
		close(clog)

		began := time.Now()
		require.NoError(s, s.nodes["a"].Close())
		require.Less(s, time.Since(began), time.Second)
	})
}
