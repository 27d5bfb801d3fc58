package transport

import (
	"sync"
	"time"
)

// A Network joins named hosts in memory, and lets a test decide what gets
// through. Its methods may be called concurrently, and may name hosts that do
// not exist yet.
//
// A partition is silent, as it is under TCP. Writes succeed until 1 MiB is
// waiting and then block, a Close is not seen across it, and Dial waits for its
// context. On healing, what was held sets out again in order. Bytes that had
// already arrived stay readable.
//
// A Network starts no goroutines. It works on the real clock, and on the fake
// one of a [testing/synctest] bubble if all its users are in that bubble.
type Network struct {
	mu        sync.Mutex // taken before any conn's
	changed   signal     // wakes Dial and Accept
	hosts     map[string]*host
	listeners map[string]*listener // by address
	conns     map[*conn]struct{}   // the ends that still work

	islands    map[string]int // by host; 0 is the mainland
	lastIsland int
	blocked    map[direction]bool
	delays     map[direction]time.Duration
}

type direction struct{ from, to string }

// NewNetwork returns a network with no partitions and no delays.
func NewNetwork() *Network {
	return &Network{
		hosts:     map[string]*host{},
		listeners: map[string]*listener{},
		conns:     map[*conn]struct{}{},
		islands:   map[string]int{},
		blocked:   map[direction]bool{},
		delays:    map[direction]time.Duration{},
	}
}

// Host returns one host's end of the network. An address is any string, and
// has one listener at a time in the whole network. Dialling one that has none
// fails at once, partition or not.
func (n *Network) Host(name string) Transport {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts[name] == nil {
		n.hosts[name] = &host{network: n, name: name}
	}
	return n.hosts[name]
}

// Isolate partitions the named hosts from all others, both ways. They still
// reach each other. A host that was isolated before leaves its earlier group.
func (n *Network) Isolate(names ...string) {
	n.reroute(func() {
		n.lastIsland++
		for _, name := range names {
			n.islands[name] = n.lastIsland
		}
	})
}

// Block partitions one way only: nothing gets from one host to the other, while
// open connections still carry bytes back. A Dial needs both ways.
func (n *Network) Block(from, to string) {
	n.reroute(func() { n.blocked[direction{from, to}] = true })
}

// Heal lifts every partition. Delays stay.
func (n *Network) Heal() {
	n.reroute(func() {
		clear(n.islands)
		clear(n.blocked)
	})
}

// SetDelay makes what one host sends to the other from now on take d to arrive,
// without overtaking. A Dial takes one round trip.
func (n *Network) SetDelay(from, to string, d time.Duration) {
	n.reroute(func() { n.delays[direction{from, to}] = max(d, 0) })
}

// Cut resets the open connections between two hosts, and drops all that has
// not been read. Both ends notice at once. The hosts may connect again.
func (n *Network) Cut(a, b string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.conns {
		if way := c.direction(); way == (direction{a, b}) || way == (direction{b, a}) {
			c.reset()
		}
	}
}

// Unplug does to a host what killing its process would: it closes its listeners
// and resets its connections, dropping all that has not been read. The resets
// travel like anything else, so isolate the host first for a silent death.
//
// Transports that [Network.Host] returned for it stay dead. The next one works.
func (n *Network) Unplug(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.hosts, name)
	for _, l := range n.listeners {
		if l.host.name == name {
			l.shut()
		}
	}
	for c := range n.conns {
		if c.host.name == name {
			c.reset()
		}
	}
	n.changed.broadcast()
}

// reroute makes a change to the routes and tells everyone who depends on them.
func (n *Network) reroute(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for c := range n.conns {
		way := c.direction()
		c.setRoutes(n.route(way.to, way.from), n.route(way.from, way.to))
	}
	n.changed.broadcast()
}

// route needs n.mu held.
func (n *Network) route(from, to string) route {
	way := direction{from, to}
	return route{blocked: n.blocked[way] || n.islands[from] != n.islands[to], delay: n.delays[way]}
}
