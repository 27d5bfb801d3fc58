package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/client"
)

// A contender competes for a lock, a leadership or a place in a semaphore. All three use ZooKeeper's lock recipe: each
// contender creates an ephemeral sequential node under dir, and waits for its predecessors to be deleted. A
// predecessor is a node with a lower sequence number, except that a reader does not wait for other readers.
type contender struct {
	c    *client.Client
	dir  string
	kind nodeKind
	data []byte
	// maxPredecessors is how many predecessors may remain when the contender acquires. It is 0 except in a semaphore.
	maxPredecessors int
	// noWait makes the contender fail with ErrLocked instead of waiting.
	noWait bool
}

// acquire creates the contender's node and waits for its turn. It leaves no node behind if it fails.
func (n contender) acquire(ctx context.Context) (*Hold, error) {
	for {
		node, err := createSequential(ctx, n.c, n.dir, n.kind, n.data)
		if err != nil {
			return nil, err
		}
		held, err := n.waitForTurn(ctx, node)
		if err == nil {
			return &Hold{Token{node.czxid, node.path()}, held}, nil
		}
		if !errors.Is(err, ErrNotHeld) {
			return nil, node.cleanUp(ctx, err)
		}
		// Somebody has deleted the node, so start again behind all the other contenders.
	}
}

// waitForTurn waits until node has few enough predecessors, and starts its lease. It fails with ErrNotHeld if somebody
// has deleted node.
func (n contender) waitForTurn(ctx context.Context, node *ephemeral) (held lease, err error) {
	own, _ := parseSequenceNode(node.name)
	err = waitUntil(ctx, n.c, func(change *client.OneShot) (bool, error) {
		for {
			// Taken before the read, so that a suspension at any time after the read ends the lease.
			sessionCtx := n.c.Context()
			count, nearest, err := n.predecessors(ctx, own, change)
			switch {
			case err != nil:
				return false, err
			case count <= n.maxPredecessors:
				held, err = startLease(ctx, sessionCtx, node)
				return true, err
			case n.noWait:
				return false, ErrLocked
			case n.maxPredecessors > 0:
				return false, nil // predecessors has set a watch on the children
			}
			// Watch only the nearest predecessor, so that a release wakes one waiter. If that node has been deleted
			// since the listing, list again.
			_, _, err = n.c.Get(ctx, childPath(n.dir, nearest.name), change)
			if !errors.Is(err, client.ErrNoNode) {
				return false, err
			}
		}
	})
	return held, err
}

// predecessors counts the nodes that own has to wait for, and returns the one with the highest number. In a semaphore
// the deletion of any of them may free a place, so predecessors then sets change to watch all the children.
func (n contender) predecessors(
	ctx context.Context, own sequenceNode, change *client.OneShot,
) (count int, nearest sequenceNode, err error) {
	var opts []client.ReadOption
	if n.maxPredecessors > 0 {
		opts = append(opts, change)
	}
	names, _, err := n.c.Children(ctx, n.dir, opts...)
	if ignore(err, client.ErrNoNode) != nil {
		return 0, nearest, err
	}
	ownExists := false
	for _, name := range names {
		if name == own.name {
			ownExists = true
			continue
		}
		other, ok := parseSequenceNode(name)
		if !ok {
			continue
		}
		if other.number == own.number {
			// Neither contender could tell which of them came first.
			return 0, nearest, fmt.Errorf("%q and %q have the same sequence number: "+
				"the sequence numbers of %q are used up, so delete that node", name, own.name, n.dir)
		}
		bothReaders := other.kind == readKind && own.kind == readKind
		if other.compare(own) < 0 && !bothReaders {
			count++
			if count == 1 || other.compare(nearest) > 0 {
				nearest = other
			}
		}
	}
	if !ownExists {
		return 0, nearest, ErrNotHeld
	}
	return count, nearest, nil
}
