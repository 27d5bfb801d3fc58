package embedtest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/client/remote"
)

// A visitor is a client from Dial, on a host of its own.
type visitor struct {
	session  *client.Client
	host     string
	isolated bool
	refused  atomic.Bool
}

// Dial opens a session over ZooKeeper's protocol, as [client.Dial] does from another
// machine. The client starts at the given node, and goes round the others in order
// whenever its connection fails. It is closed when the test ends.
//
// Isolate, Block and Delay act between nodes only, so the client still reaches an
// isolated node. That node soon drops it for want of a leader, and it moves on. To cut
// off the client itself, use [Cluster.IsolateClient] or [Cluster.Disconnect].
func (c *Cluster) Dial(id int, opts ...client.Option) *client.Client {
	c.t.Helper()
	c.member(id)
	v := &visitor{host: fmt.Sprint("client", len(c.visitors)+1)}
	var addrs []string
	for _, m := range c.members {
		addrs = append(addrs, c.Addr(m.id))
	}
	dial := func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := c.network.Host(v.host).Dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		// Looking after the dial lets none slip past a Disconnect.
		if v.refused.Load() {
			_ = conn.Close() // it was never used
			return nil, syscall.ECONNREFUSED
		}
		return conn, nil
	}
	ring := &remote.Ring{Addrs: slices.Concat(addrs[id-1:], addrs[:id-1])}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var err error
	v.session, err = client.Dial(ctx, "", append([]client.Option{client.WithHostProvider(ring), client.WithDialer(dial)}, opts...)...)
	if err != nil {
		c.t.Fatalf("embedtest: dialling node %d: %v", id, err)
	}
	c.visitors = append(c.visitors, v)
	return v.session
}

// Addr returns the address at which a node serves ZooKeeper's protocol to
// [Cluster.DialContext].
func (c *Cluster) Addr(id int) string {
	c.t.Helper()
	return host(c.member(id).id) + ":2181"
}

// DialContext connects to a [Cluster.Addr], for code that makes its own clients: see
// [client.WithDialer]. Any goroutine may call it.
func (c *Cluster) DialContext(ctx context.Context, addr string) (net.Conn, error) {
	return c.network.Host("outside").Dial(ctx, addr)
}

// IsolateClient cuts a client from Dial off from every node, in silence, until Heal.
func (c *Cluster) IsolateClient(session *client.Client) {
	c.t.Helper()
	v := c.dialled(session)
	v.isolated = true
	c.network.Isolate(v.host)
}

// Disconnect resets the connection of a client from Dial, and refuses it another until
// Heal. Whatever had not been read is lost.
func (c *Cluster) Disconnect(session *client.Client) {
	c.t.Helper()
	v := c.dialled(session)
	v.refused.Store(true)
	for _, m := range c.members {
		c.network.Cut(v.host, host(m.id))
	}
}

// visitor returns nil for a client that Dial did not make.
func (c *Cluster) visitor(session *client.Client) *visitor {
	for _, v := range c.visitors {
		if v.session == session {
			return v
		}
	}
	return nil
}

func (c *Cluster) dialled(session *client.Client) *visitor {
	c.t.Helper()
	v := c.visitor(session)
	if v == nil {
		c.t.Fatalf("embedtest: this client has no connection to cut, since Dial did not make it")
	}
	return v
}

// returning reports whether v is suspended although nothing is in its way.
func (v *visitor) returning() bool {
	return !v.isolated && !v.refused.Load() && v.session.State() == client.Suspended
}

// expireVisitor keeps the client away until the session is gone, so that it is suspended
// before anybody can see that, and cannot resume first.
func (c *Cluster) expireVisitor(v *visitor) {
	c.t.Helper()
	c.Disconnect(v.session)
	c.await("the session to be suspended", func() bool { return !v.session.State().Live() })
	c.await("a leader to end the session", func() bool {
		return slices.ContainsFunc(c.members, func(m *member) bool { return m.active() && m.probe.ExpireDetached(v.session.SessionID()) })
	})
	v.refused.Store(false)
	c.await("the session to expire", func() bool { return v.session.State().Final() })
}
