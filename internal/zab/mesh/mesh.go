// Package mesh keeps one connection between a replica and each of its peers, and
// carries their messages. The replica decides where to listen and whom to dial.
package mesh

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/base/connlimit"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/transport"
)

const (
	// maxHandshakes bounds the connections that have not said who they are.
	maxHandshakes = 64
	// stranger is the id of whoever has not.
	stranger = 0
)

// Config describes one node's part of the mesh.
type Config struct {
	ID int
	// ListenAddr, if set, is bound in the place of the node's own address.
	ListenAddr string
	Transport  transport.Transport
	Logger     *slog.Logger
}

// A Mesh is the connections of one replica.
type Mesh struct {
	cfg     Config
	replica *replica.Replica
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	handshakes connlimit.Limiter

	// These belong to the goroutine that follows the routes.
	diallers map[core.Dial]context.CancelFunc
	port     port

	mu       sync.Mutex
	routes   core.Routes
	conns    map[int]*connection
	troubles map[int]error
	loggedAt map[complaint]time.Time
}

// Start listens and dials.
func Start(cfg Config, r *replica.Replica) (*Mesh, error) {
	m := &Mesh{
		cfg: cfg, replica: r, handshakes: connlimit.Limiter{Limit: maxHandshakes}, routes: r.Routes(),
		diallers: map[core.Dial]context.CancelFunc{}, conns: map[int]*connection{}, troubles: map[int]error{}, loggedAt: map[complaint]time.Time{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	if err := m.openFirstPort(cmp.Or(cfg.ListenAddr, m.routes.Listen)); err != nil {
		m.cancel()
		return nil, err
	}
	m.workers.Go(m.followRoutes)
	return m, nil
}

func (m *Mesh) followRoutes() {
	for {
		routes := m.replica.Routes()
		m.mu.Lock()
		m.routes = routes
		m.mu.Unlock()
		m.movePort(cmp.Or(m.cfg.ListenAddr, routes.Listen))
		m.setDials(routes.Dials)
		select {
		case <-m.replica.RoutesChanged():
		case <-m.ctx.Done():
			return
		}
	}
}

// Addr returns a node's best address, or "".
func (m *Mesh) Addr(id int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if id == m.cfg.ID {
		return m.routes.Listen
	}
	if i := slices.IndexFunc(m.routes.Dials, func(d core.Dial) bool { return d.ID == id }); i >= 0 {
		return m.routes.Dials[i].Addr
	}
	return ""
}

// protocol returns the version that is in force.
func (m *Mesh) protocol() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.routes.Protocol
}

// Close ends every connection and waits for the mesh's goroutines.
func (m *Mesh) Close() {
	m.cancel()
	m.workers.Wait()
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
