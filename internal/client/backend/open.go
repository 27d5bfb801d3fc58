package backend

import "context"

// clientConstructor is package client's unexported function that builds a client on any Dialer. Package embed
// needs that function for in-process clients, but exporting it would put Dialer, which no user can implement, into
// the public API. It is assigned once, while package client is initialised. Its type is any because this package
// cannot import package client.
var clientConstructor any

// RegisterClient stores the constructor that [OpenClient] calls. Only package client calls it, from its init function.
func RegisterClient[Client, Option any](open func(context.Context, Clock, Dialer, []Option) (Client, error)) {
	if clientConstructor != nil {
		panic("backend: a client constructor is already registered")
	}
	clientConstructor = open
}

// OpenClient starts a session with dial, waits until it has connected, and returns a client for it. Client must be
// *client.Client, and Option must be client.Option. The backend must measure the session's lease with clock.
func OpenClient[Client, Option any](ctx context.Context, clock Clock, dial Dialer, opts ...Option) (Client, error) {
	open := clientConstructor.(func(context.Context, Clock, Dialer, []Option) (Client, error))
	return open(ctx, clock, dial, opts)
}
