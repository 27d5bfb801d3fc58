package remote

// Hosts is client.HostProvider.
type Hosts interface {
	Next() (addr string, lapped bool)
	Connected()
}

// A Ring goes round a list of servers, which must not be empty.
type Ring struct {
	Addrs       []string
	next, tried int
}

// Next implements [Hosts].
func (r *Ring) Next() (addr string, lapped bool) {
	if lapped = r.tried == len(r.Addrs); lapped {
		r.tried = 0
	}
	addr, r.next, r.tried = r.Addrs[r.next], (r.next+1)%len(r.Addrs), r.tried+1
	return addr, lapped
}

// Connected implements [Hosts].
func (r *Ring) Connected() { r.tried = 0 }
