package netaddr_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/netaddr"
)

type conn struct {
	net.Conn
	remote net.Addr
}

func (c conn) RemoteAddr() net.Addr { return c.remote }

func TestRemoteHostDropsThePortIfThereIsOne(t *testing.T) {
	for want, remote := range map[string]net.Addr{
		"127.0.0.1":  &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 2181},
		"::1":        &net.TCPAddr{IP: net.IPv6loopback, Port: 2181},
		"zooid.sock": &net.UnixAddr{Name: "zooid.sock"},
	} {
		require.Equal(t, want, netaddr.RemoteHost(conn{remote: remote}))
	}
}
