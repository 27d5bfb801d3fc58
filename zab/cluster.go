package zab

// ClusterID returns the random id that the ensemble got at its founding, or 0 until
// this node has joined one. Nodes with different ids refuse each other.
func (r *Replicator) ClusterID() uint64 { return r.replica.Report().Membership.Cluster }
