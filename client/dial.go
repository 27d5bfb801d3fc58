package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/client/remote"
)

type networkOptions struct {
	given bool
	tls   *tls.Config
	dial  func(ctx context.Context, addr string) (net.Conn, error)
	hosts HostProvider
}

// WithTLS makes [Dial] use TLS. Unless cfg names one, a server must prove the name that
// it has in the list.
func WithTLS(cfg *tls.Config) Option {
	return func(o *options) {
		if o.network.given, o.network.tls = true, cfg.Clone(); cfg == nil {
			o.network.tls = &tls.Config{}
		}
	}
}

// WithDialer replaces TCP, under any TLS. The connections must have working deadlines.
func WithDialer(dial func(ctx context.Context, addr string) (net.Conn, error)) Option {
	return func(o *options) { o.network.given, o.network.dial = true, dial }
}

// WithHostProvider replaces the list of servers. [Dial]'s address then holds only a
// chroot, or nothing.
func WithHostProvider(p HostProvider) Option {
	return func(o *options) { o.network.given, o.network.hosts = true, p }
}

// A HostProvider chooses the servers of one client, which calls it from one goroutine.
type HostProvider interface {
	// Next returns the server to try. lapped means that all have been tried since the
	// last Connected or the last lap: the client then counts as suspended, and pauses.
	Next() (addr string, lapped bool)
	// Connected says that the last server from Next has taken the session.
	Connected()
}

// Dial opens a session on zooid or Apache ZooKeeper, and keeps trying until ctx ends.
//
// servers is a list such as "a:2181,b,[::1]:2182/app". The port is 2181 unless given.
// The path at the end, if any, is a chroot: the client takes it for its root. It must
// exist, or else be made by creating "/". Names are resolved at every attempt.
//
// When a connection breaks, the client moves to the next server with its session,
// credentials and watches. It is suspended once no server answers, and expires after
// 4/3 of its timeout without one. Writes that had been sent fail with
// [ErrOutcomeUnknown], and other calls carry over.
//
// Apache ZooKeeper promises less than zooid. Its sync asks no quorum, so [Linearizable]
// can be stale behind a partition, and a session can expire before it is suspended. It
// hangs up on a request of about 1 MiB. Before release 3.9 its events have no zxid, and
// a create in a multi has no Stat.
func Dial(ctx context.Context, servers string, opts ...Option) (*Client, error) {
	o := collect(opts)
	cfg, err := o.network.config(servers)
	if err != nil {
		return nil, fmt.Errorf("%w: dial %q: %w", ErrBadArguments, servers, err)
	}
	var conn *remote.Conn
	c, err := open(ctx, func(timeout time.Duration, l backend.Listener) (backend.Conn, error) {
		conn = remote.Start(cfg, timeout, l)
		return conn, nil
	}, o)
	if err != nil && conn != nil {
		return nil, conn.Explain(err)
	}
	return c, err
}

func (o networkOptions) config(servers string) (cfg remote.Config, err error) {
	addrs, chroot, err := remote.ParseServers(servers)
	switch {
	case err != nil:
		return cfg, err
	case (len(addrs) == 0) == (o.hosts == nil):
		return cfg, errors.New("it takes either a list of servers or WithHostProvider")
	case o.hosts == nil:
		// So that clients spread over the servers.
		rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
		o.hosts = &remote.Ring{Addrs: addrs}
	}
	return remote.Config{Hosts: o.hosts, Chroot: chroot, Dial: o.connect}, nil
}

func (o networkOptions) connect(ctx context.Context, addr string) (conn net.Conn, err error) {
	if o.dial != nil {
		conn, err = o.dial(ctx, addr)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	if err != nil || o.tls == nil {
		return conn, err
	}
	cfg := o.tls.Clone()
	if cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(addr)
	}
	return tls.Client(conn, cfg), nil // the handshake comes with the first write
}
