package replica

import "github.com/zooid/zooid/internal/zab/core"

// Routes returns where to listen and whom to dial.
func (r *Replica) Routes() core.Routes {
	r.mu.Lock()
	defer r.mu.Unlock()
	routes, _ := r.core.Routes()
	return routes
}

// RoutesChanged gets a value when the routes have changed. It is for one receiver.
func (r *Replica) RoutesChanged() <-chan struct{} { return r.rerouted }

// Listening reports that an address has been bound.
func (r *Replica) Listening(addr string) {
	r.mu.Lock()
	defer r.unlock()
	r.core.Listening(addr)
}

// AnswerProbe returns what to tell a peer that has probed this node.
func (r *Replica) AnswerProbe() core.NodeState {
	r.mu.Lock()
	defer r.unlock()
	return r.core.AnswerProbe()
}

// Probed reports who answered a probe.
func (r *Replica) Probed(d core.Dial, answer core.NodeState) {
	r.mu.Lock()
	defer r.unlock()
	r.core.Probed(d.ID, d.Addr, answer)
}
