// Package transport carries bytes between the nodes of an ensemble.
//
// [TCP] uses real sockets, and leaves loopback only once it is told how peers
// prove who they are. [Network] uses memory, and can be partitioned, slowed
// and cut, so a test can run a whole ensemble without a port, on fake time if
// it likes.
//
// Both give ordered, reliable streams and nothing more. Framing, heartbeats
// and dialling again are the caller's work.
package transport

import (
	"context"
	"net"
)

// A Transport is one node's way to its peers. Its methods, and those of its
// listeners and connections, may be called concurrently.
//
// Concurrent writes to a connection do not interleave. Closing it never waits
// for the peer, and ends the calls that are blocked on it.
type Transport interface {
	// Listen serves addr. Accept never waits for a peer to prove who it is:
	// that happens in the connection's first Read or Write, under its deadline.
	Listen(addr string) (net.Listener, error)

	// Dial connects to addr, which may mean waiting for the peer's first Read
	// or Write. The context bounds that, and has no effect on the connection.
	Dial(ctx context.Context, addr string) (net.Conn, error)
}
