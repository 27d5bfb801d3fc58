// Package testserver runs one test against each thing that a client can sit on.
//
// By default those are an embedded node, in process and over the wire, both on fake
// time. If ZOOID_TEST_SERVER holds a host:port, it is that server instead, on the real
// clock, with a chroot for each test. Apache ZooKeeper needs these settings for it:
//
//	tickTime=200
//	maxSessionTimeout=600000
//	maxClientCnxns=0
//	extendedTypesEnabled=true
//	DigestAuthenticationProvider.superDigest=(the digest of SuperCredential)
//	-Dznode.container.checkIntervalMs=200
package testserver

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
)

// SuperCredential is the digest credential that passes every ACL.
const SuperCredential = "root:secret"

// patience ends a test's context, so that a hang fails.
const patience = time.Minute

// A Test gets a tree of its own, whose root may already have the child "zookeeper".
type Test func(t *testing.T, ctx context.Context, server *Server)

// A Server opens sessions for one test, on the test's goroutine, and closes them after it.
type Server struct {
	t       *testing.T
	ctx     context.Context
	cluster *embedtest.Cluster // nil for an external server

	// These are for the wire. servers includes any chroot.
	servers string
	dial    func(ctx context.Context, addr string) (net.Conn, error)
	lines   map[*client.Client]*line
}

// Run runs a test in process and over the wire.
func Run(t *testing.T, test Test) {
	if externalAddr() == "" {
		runEmbedded(t, "in-process", test)
	}
	RunRemote(t, test)
}

// RunRemote runs a test over the wire only.
func RunRemote(t *testing.T, test Test) {
	if externalAddr() != "" {
		runExternal(t, test)
		return
	}
	runEmbedded(t, "wire", func(t *testing.T, ctx context.Context, s *Server) {
		s.servers, s.dial = s.cluster.Addr(1), s.cluster.DialContext
		test(t, ctx, s)
	})
}

func externalAddr() string { return os.Getenv("ZOOID_TEST_SERVER") }

func newServer(t *testing.T) *Server {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return &Server{t: t, ctx: ctx, lines: map[*client.Client]*line{}}
}

func runEmbedded(t *testing.T, name string, test Test) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t)
			s.cluster = embedtest.NewCluster(t, 1, embedtest.WithConfig(func(cfg *embed.Config) {
				cfg.SuperDigest = acl.DigestIdentity(SuperCredential).ID
			}))
			test(t, s.ctx, s)
		})
	})
}

func runExternal(t *testing.T, test Test) {
	t.Parallel() // since they wait in earnest
	t.Run("external", func(t *testing.T) {
		s := newServer(t)
		s.servers = externalAddr()
		s.dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}
		janitor := s.Connect(client.WithAuth(acl.Digest, []byte(SuperCredential)))
		root, err := janitor.Create(s.ctx, "/zooid-test-"+rand.Text(), nil)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, janitor.DeleteAll(s.ctx, root)) })
		s.servers += root
		test(t, s.ctx, s)
	})
}

// Remote reports whether the clients speak ZooKeeper's protocol.
func (s *Server) Remote() bool { return s.dial != nil }

// External reports whether the server may be Apache ZooKeeper, and so need not keep the
// promises that only zooid makes.
func (s *Server) External() bool { return s.cluster == nil }

// Connect opens a session.
func (s *Server) Connect(opts ...client.Option) *client.Client {
	s.t.Helper()
	if s.Remote() {
		return s.ConnectUnder("", opts...)
	}
	return s.cluster.Connect(1, opts...)
}

// ConnectUnder opens a session with a chroot. It is for the wire only.
func (s *Server) ConnectUnder(chroot string, opts ...client.Option) *client.Client {
	s.t.Helper()
	require.True(s.t, s.Remote(), "a client in process has no chroot")
	l := &line{dial: s.dial}
	c, err := client.Dial(s.ctx, s.servers+chroot, append([]client.Option{client.WithDialer(l.connect)}, opts...)...)
	require.NoError(s.t, err)
	s.lines[c] = l
	s.t.Cleanup(func() {
		l.mend()
		require.NoError(s.t, c.Close())
	})
	return c
}

// Disconnect keeps a client from the server, and returns once it is suspended.
// reconnect returns once it no longer is. It is for the wire only.
func (s *Server) Disconnect(c *client.Client) (reconnect func()) {
	s.t.Helper()
	l := s.lines[c]
	require.NotNil(s.t, l, "a client in process has no connection")
	l.cut()
	s.awaitState(c, func(state client.State) bool { return !state.Live() })
	return func() {
		s.t.Helper()
		l.mend()
		s.awaitState(c, func(state client.State) bool { return state != client.Suspended })
	}
}

// Expire suspends a session, and returns once it has expired. Over the wire that takes
// 4/3 of its timeout, so give it a short one.
func (s *Server) Expire(c *client.Client) {
	s.t.Helper()
	if !s.Remote() {
		s.cluster.Expire(c)
		return
	}
	s.Disconnect(c)
	s.awaitState(c, client.State.Final)
}

func (s *Server) awaitState(c *client.Client, reached func(client.State) bool) {
	s.t.Helper()
	for state := range c.States(s.ctx) {
		if reached(state) {
			return
		}
	}
	s.t.Fatalf("the client has stayed %v", c.State())
}
