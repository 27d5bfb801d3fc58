package replica

import "github.com/zooid/zooid/internal/zab/core"

// Routes returns the address to listen at and the addresses to dial.
func (r *Replica) Routes() core.Routes {
	r.mu.Lock()
	defer r.mu.Unlock()
	routes, _ := r.core.Routes()
	return routes
}

// RoutesChanged returns a channel that receives a value when the routes have changed. Only one goroutine may receive
// from it.
func (r *Replica) RoutesChanged() <-chan struct{} { return r.routesChanged }

// Listening tells the core that the node is now listening at addr.
func (r *Replica) Listening(addr string) {
	r.mu.Lock()
	defer r.unlock()
	r.core.Listening(addr)
}

// AnswerProbe returns the node state to send to a peer that has probed this node.
func (r *Replica) AnswerProbe() core.NodeState {
	r.mu.Lock()
	defer r.unlock()
	return r.core.AnswerProbe()
}

// Probed passes the answer to a probe to the core.
func (r *Replica) Probed(d core.Dial, answer core.NodeState) {
	r.mu.Lock()
	defer r.unlock()
	r.core.Probed(d.ID, d.Addr, answer)
}
