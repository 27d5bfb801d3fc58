package connlimit_test

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/connlimit"
)

type conn struct {
	net.Conn
	addr   string
	closed bool
}

func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.addr)) }

func (c *conn) Close() error {
	c.closed = true
	return nil
}

func TestEvictsTheOldestConnectionOfTheHostWithTheMost(t *testing.T) {
	l := connlimit.Limiter{Limit: 3}
	single, first, second := &conn{addr: "127.0.0.1:1"}, &conn{addr: "127.0.0.2:1"}, &conn{addr: "127.0.0.2:2"}
	for _, c := range []*conn{single, first, second} {
		require.Nil(t, l.Enter(c))
	}

	require.Same(t, first, l.Enter(&conn{addr: "127.0.0.3:1"}))
	require.True(t, first.closed)
	require.Same(t, single, l.Enter(&conn{addr: "127.0.0.4:1"}), "if hosts are tied, the oldest connection is evicted")

	l.Leave(second)
	require.Nil(t, l.Enter(&conn{addr: "127.0.0.5:1"}))
	require.False(t, second.closed)
}
