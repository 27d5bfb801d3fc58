// Package clientport serves ZooKeeper's client protocol. It is a codec over the
// pipeline that in-process sessions use, and holds no rule about the tree.
package clientport

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/base/ratelog"
	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/zab"
)

const (
	// warningInterval is the minimum time between two log lines with the same message.
	warningInterval = 10 * time.Second
	// mostConns is the most that is allowed by default.
	mostConns = 200_000
)

// Settings is embed.ClientPort, which documents the fields, with its defaults filled in.
type Settings struct {
	MaxConns, MaxConnsPerAddr int
	MaxRequestSize            int
	MaxUnreadBytes            int64
	// LimitValues holds requests to the sizes of an in-process client.
	LimitValues       bool
	SuperDigest       string
	SASLUsers         map[string]string
	SASLSuperUser     string
	X509SuperUser     string
	RequireAuth       []string
	FourLetterWords   []string
	ReadOnlyMode      bool
	DisableTTL        bool
	DynamicMembership bool
}

// Config describes one node's port.
type Config struct {
	Settings
	// Listeners are the server's to close. Those from tls.NewListener give x509 identities.
	Listeners  []net.Listener
	Pipeline   *pipeline.Pipeline
	Replicator *zab.Replicator
	Standalone bool
	// Conf is the "key=value" lines that the word conf prints.
	Conf   []string
	Logger *slog.Logger
}

// A Server is the client port of one node.
type Server struct {
	Config
	ctx      context.Context
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	started  time.Time
	stats    stats
	strain   *strain
	warnings *ratelog.Logger

	mu      sync.Mutex
	conns   map[*conn]struct{}
	perAddr map[string]int
}

// Start begins to accept connections.
func Start(cfg Config) *Server {
	s := &Server{Config: cfg, started: time.Now(), strain: newStrain(cfg.MaxUnreadBytes), conns: map[*conn]struct{}{}, perAddr: map[string]int{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.warnings = ratelog.New(s.ctx, cfg.Logger, warningInterval)
	s.workers.Go(s.oversee)
	for _, l := range cfg.Listeners {
		s.workers.Go(func() { s.accept(l) })
	}
	return s
}

// Close drops every connection. Their sessions live on, for their clients to resume
// elsewhere. It may be called more than once.
func (s *Server) Close() {
	s.cancel()
	for _, l := range s.Listeners {
		_ = l.Close() // nothing is left to do about it
	}
	for _, c := range s.connections() {
		c.abort()
	}
	s.workers.Wait()
}

// connections returns them oldest first.
func (s *Server) connections() []*conn {
	conns := s.connectionsInAnyOrder()
	slices.SortFunc(conns, func(a, b *conn) int { return a.opened.Compare(b.opened) })
	return conns
}

func (s *Server) connectionsInAnyOrder() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

func (s *Server) accept(l net.Listener) {
	for s.ctx.Err() == nil {
		sock, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.warnings.Warn("cannot accept a client connection", "error", err)
			sleep.For(s.ctx, 100*time.Millisecond)
			continue
		}
		// Counting here, and not in the connection's goroutine, lets no burst past.
		c := newConn(s, sock)
		if setting := s.register(c); setting != "" {
			s.warnings.Warn("refused a client: too many connections", "client", c.host, "setting", setting)
			c.abort()
			continue
		}
		s.workers.Go(func() {
			defer s.unregister(c)
			c.serve()
		})
	}
}

// register returns the setting that forbids the connection, if any.
func (s *Server) register(c *conn) (setting string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		return "Close"
	case len(s.conns) >= s.MaxConns:
		return "MaxConns (maxCnxns)"
	case s.MaxConnsPerAddr > 0 && s.perAddr[c.host] >= s.MaxConnsPerAddr:
		return "MaxConnsPerAddr (maxClientCnxns)"
	}
	s.conns[c] = struct{}{}
	s.perAddr[c.host]++
	return ""
}

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	if s.perAddr[c.host]--; s.perAddr[c.host] == 0 {
		delete(s.perAddr, c.host)
	}
}
