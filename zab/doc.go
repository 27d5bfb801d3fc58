// Package zab replicates a state machine with ZooKeeper's atomic broadcast.
//
// Each node runs a [Replicator] with its own copy of a [StateMachine]. A record
// proposed on any node is stored on a majority of the voters and then applied on
// every node, in one order. The package does not look inside records.
//
// [Replicator.Commit] and [Replicator.Sync] are all that a simple application
// needs. One that pipelines, or that must know the fate of every write across
// elections, works with a [Link]. [Link.ProposeAll] is optional tuning.
//
// A record is applied at most once. If the leader is lost on the way, the
// proposer cannot tell from the error whether it was: number the records and let
// the state machine skip those that it has seen, as package embed does.
package zab
