// Package connlimit bounds the connections of strangers without shutting anybody out.
//
// A limit that turns newcomers away, or makes them wait, lets whoever fills it keep the
// port. A lobby takes every newcomer, at the cost of the host that holds the most.
package connlimit

import (
	"net"
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/base/netaddr"
)

// A Limiter is a set of open connections. It is safe for concurrent use.
type Limiter struct {
	// Limit is the most that it holds, at least 1.
	Limit int

	mu     sync.Mutex
	guests []guest // oldest first
}

type guest struct {
	conn net.Conn
	host string
}

// Enter adds conn. If that is one too many, it closes and returns the oldest connection
// of the host that has the most.
func (l *Limiter) Enter(conn net.Conn) (evicted net.Conn) {
	if evicted = l.add(guest{conn, netaddr.RemoteHost(conn)}); evicted != nil {
		_ = evicted.Close() // nothing is left to do about it
	}
	return evicted
}

func (l *Limiter) add(newcomer guest) (evicted net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guests = append(l.guests, newcomer); len(l.guests) <= l.Limit {
		return nil
	}
	held, most := map[string]int{}, 0
	for _, g := range l.guests {
		held[g.host]++
		most = max(most, held[g.host])
	}
	i := slices.IndexFunc(l.guests, func(g guest) bool { return held[g.host] == most })
	evicted = l.guests[i].conn
	l.guests = slices.Delete(l.guests, i, i+1)
	return evicted
}

// Leave removes conn, if it is still there, and leaves it open. It finds conn by ==.
func (l *Limiter) Leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guests = slices.DeleteFunc(l.guests, func(g guest) bool { return g.conn == conn })
}
