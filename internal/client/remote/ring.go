package remote

// Hosts chooses the servers to try. It is the same interface as client.HostProvider, which documents the methods.
type Hosts interface {
	Next() (addr string, lapped bool)
	Connected()
}

// A Ring tries a list of servers in round-robin order. The list must not be empty.
type Ring struct {
	Addrs []string
	next  int // the index of the next server to try
	tried int // how many servers have been tried since the last lap or successful connection
}

// Next implements [Hosts].
func (r *Ring) Next() (addr string, lapped bool) {
	lapped = r.tried == len(r.Addrs)
	if lapped {
		r.tried = 0
	}
	addr = r.Addrs[r.next]
	r.next = (r.next + 1) % len(r.Addrs)
	r.tried++
	return addr, lapped
}

// Connected implements [Hosts].
func (r *Ring) Connected() { r.tried = 0 }
