// Package recipe has leader election, locks, groups, watched values, ids, barriers and
// a queue. It uses only [client.Client], so each works in process, through
// client.Dial, and against Apache ZooKeeper.
//
// Whatever is held comes with a context that ends before anybody else can hold it. That
// cannot stop a process that is paused, so there is also a [Token] to fence its writes.
//
// A recipe rides out elections, reconnections and lost replies, and waits through a
// suspension. It fails only if its context ends, its session is over, or the server
// refuses it. A call whose context ends returns at once. It leaves no node behind:
// what it has not yet removed, it goes on removing for as long as the session lives.
// [Supervise] starts afresh after an expiry.
//
// Each recipe needs a path of its own, which it creates.
package recipe
