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

func TestSlowWatcherKeepsItsSessionUnderBackpressure(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		writer, slow := e.connect("a"), e.connect("a")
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
				require.Equal(e, wire.XidEvent, slow.receive().Xid)
			}
		}
		require.Equal(e, wire.XidPing, slow.receive().Xid)
	})
}

func TestEventsDoNotKeepASilentClientsSessionAlive(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		writer, silent := e.connect("a"), e.connect("a")
		silent.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		silent.want(ok, addWatch("/", watch.Persistent))
		for range 12 {
			time.Sleep(timeout / 10)
			writer.want(ok, set("/", nil))
		}
		writer.want(noNode, get("/mine"))
	})
}

func TestServerStopsReadingLargeRequestsWhileRepliesAreUnread(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c := e.connect("a")
		frame := wire.EncodeRequest(&backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: strings.Repeat("p", 1<<20)}})
		require.NoError(e, c.SetWriteDeadline(time.Now().Add(time.Second)))
		taken, err := c.Write(bytes.Repeat(frame, 30))
		require.Error(e, err)
		require.Less(e, taken, 24<<20)
	})
}

func TestMultiReadWithAnOversizedReplyIsRefused(t *testing.T) {
	multiRead := func(reads int) []byte {
		step := jute.AppendBool(jute.AppendString(zkops.AppendMultiHeader(nil, zkops.OpGetData, false, -1), "/"), false)
		return zkops.AppendMultiHeader(bytes.Repeat(step, reads), zkops.OpError, true, -1)
	}
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c := e.connect("a")
		c.want(ok, set("/", make([]byte, 1<<20)))
		require.Equal(e, badArguments, c.callRaw(zkops.OpMultiRead, multiRead(65)).Code)
		require.Equal(e, ok, c.callRaw(zkops.OpMultiRead, multiRead(2)).Code)
	})
}

// A fullBufferListener accepts sockets whose writes block once full is closed, as if the client had stopped
// reading and the socket's buffer had filled.
type fullBufferListener struct {
	net.Listener
	full chan struct{}
}

type fullBufferConn struct {
	net.Conn
	full chan struct{}
}

func (l fullBufferListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return fullBufferConn{conn, l.full}, err
}

func (c fullBufferConn) Write(p []byte) (int, error) {
	select {
	case <-c.full:
		return c.Conn.Write(make([]byte, 2<<20))
	default:
		return c.Conn.Write(p)
	}
}

func TestCloseDoesNotWaitForAStuckTLSClient(t *testing.T) {
	var full chan struct{}
	pool := x509.NewCertPool()
	secure := func(c *embed.Config) {
		full = make(chan struct{})
		config := &tls.Config{Certificates: []tls.Certificate{selfSigned(t, pkix.Name{CommonName: "server"}, pool)}}
		c.ClientListener = tls.NewListener(fullBufferListener{c.ClientListener, full}, config)
	}
	runEnsemble(t, 1, secure, func(e *ensemble) {
		c := newRawClient(e.T, tls.Client(e.dial("a").Conn, &tls.Config{RootCAs: pool, ServerName: "127.0.0.1"}))
		require.True(e, c.handshake(wire.Handshake{Timeout: timeout}))
		close(full)

		began := time.Now()
		require.NoError(e, e.nodes["a"].Close())
		require.Less(e, time.Since(began), time.Second)
	})
}
