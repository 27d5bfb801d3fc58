// Package connlimit bounds the number of unauthenticated connections without locking anyone out.
//
// A limit that refuses new connections, or makes them wait, lets the host that fills it block the port for all
// other hosts. A [Limiter] accepts every new connection instead, and makes space by closing a connection from
// the host that has the most.
package connlimit

import (
	"net"
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/base/netaddr"
)

// A Limiter is a bounded set of open connections. It is safe for concurrent use.
type Limiter struct {
	// Limit is the maximum number of connections. It must be at least 1.
	Limit int

	mu      sync.Mutex
	entries []entry // oldest first
}

type entry struct {
	conn net.Conn
	host string
}

// Enter adds conn. If that exceeds the limit, Enter closes and returns the oldest connection of the host that has
// the most connections. Otherwise it returns nil.
func (l *Limiter) Enter(conn net.Conn) (evicted net.Conn) {
	evicted = l.add(entry{conn, netaddr.RemoteHost(conn)})
	if evicted != nil {
		_ = evicted.Close() // an error here cannot be acted on
	}
	return evicted
}

func (l *Limiter) add(added entry) (evicted net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, added)
	if len(l.entries) <= l.Limit {
		return nil
	}
	perHost := map[string]int{}
	most := 0
	for _, e := range l.entries {
		perHost[e.host]++
		most = max(most, perHost[e.host])
	}
	i := slices.IndexFunc(l.entries, func(e entry) bool { return perHost[e.host] == most })
	evicted = l.entries[i].conn
	l.entries = slices.Delete(l.entries, i, i+1)
	return evicted
}

// Leave removes conn without closing it. It does nothing if conn has been evicted. Connections are compared with
// ==, so conn must be the value that was passed to Enter.
func (l *Limiter) Leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return e.conn == conn })
}
