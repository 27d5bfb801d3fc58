// Package netaddr identifies the host at the other end of a connection.
package netaddr

import "net"

// RemoteHost returns the remote address of conn without its port. An address that has no
// port, such as that of a Unix socket, is returned whole.
func RemoteHost(conn net.Conn) string {
	addr := conn.RemoteAddr().String()
	if host, _, err := net.SplitHostPort(addr); err == nil {
		return host
	}
	return addr
}
