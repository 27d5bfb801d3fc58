// Package zab replicates a state machine with ZooKeeper's atomic broadcast protocol.
//
// Each node runs a [Replicator] with its own copy of a [StateMachine]. A record that is proposed on any node is
// stored on a majority of the voters, and then applied on every node in the same order. The package does not
// interpret records.
//
// A simple application needs only [Replicator.Commit] and [Replicator.Sync]. An application that pipelines its
// writes, or that must learn the outcome of every write across elections, uses a [Link]. [Link.ProposeAll] is
// an optional, faster way to propose several records.
//
// A record is applied at most once. If the leader is lost while a record is in flight, the error does not tell the
// proposer whether the record was applied. To retry safely, number the records and have the state machine skip those
// that it has already applied, as package embed does.
package zab
