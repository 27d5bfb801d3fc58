package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zooid/zooid/client"
)

// How the double barrier works: each caller of Enter creates an ephemeral sequential node without data. A caller that
// finds enough such nodes starts a new generation of the barrier: in one transaction, it writes the generation's name
// into as many nodes as a party needs, oldest first. Each caller therefore watches only its own node, and has entered
// once that node has data. To leave, a caller deletes its node and waits for the other nodes of its generation to be
// deleted.

// A Party is one caller's membership of a generation of a double barrier: the callers that entered it together.
type Party struct {
	node *ephemeral
	// generation is the data of every member's node. It is the path of the oldest member's node.
	generation string
}

// noGeneration is the data of a node whose owner is still waiting to enter.
const noGeneration = ""

// Enter is the first half of a double barrier: it waits until the given number of callers have arrived, and lets them
// in together. Later callers form the next party, so a path can be used again. All callers must give the same size.
// Enter fails with [ErrNotHeld] if somebody deletes the caller's node.
func Enter(ctx context.Context, c *client.Client, path string, size int) (*Party, error) {
	if size < 1 {
		return nil, fmt.Errorf("%w: a party needs at least 1 member, not %d", client.ErrBadArguments, size)
	}
	node, err := createSequential(ctx, c, path, doubleBarrierKind, nil)
	if err != nil {
		return nil, err
	}
	p := &Party{node: node}
	err = waitUntil(ctx, c, func(change *client.OneShot) (bool, error) {
		if err := p.startGenerations(ctx, size); err != nil {
			return false, err
		}
		data, _, err := c.Get(ctx, node.path(), change)
		if errors.Is(err, client.ErrNoNode) {
			return false, ErrNotHeld
		}
		p.generation = string(data)
		return p.generation != noGeneration, err
	})
	if err != nil {
		return nil, node.cleanUp(ctx, err)
	}
	return p, nil
}

// startGenerations groups the waiting nodes into generations, oldest first, until too few are left for another
// generation.
func (p *Party) startGenerations(ctx context.Context, size int) error {
	for {
		waiting, err := p.members(ctx, noGeneration, size)
		if err != nil || len(waiting) < size {
			return err
		}
		var ops []client.Op
		for _, path := range waiting[:size] {
			ops = append(ops, client.SetOp(path, []byte(waiting[0]), 0))
		}
		// The multi fails if another caller has already assigned one of the nodes, or its owner has given up.
		_, err = p.node.c.Multi(ctx, ops...)
		if ignore(err, client.ErrBadVersion, client.ErrNoNode) != nil {
			return err
		}
	}
}

// members returns the paths of a generation's nodes, oldest first. If the barrier has fewer than minNodes nodes in all,
// the method returns no paths, which saves the cost of reading each node.
func (p *Party) members(ctx context.Context, generation string, minNodes int) (paths []string, err error) {
	c, dir := p.node.c, p.node.dir
	names, _, err := c.Children(ctx, dir)
	if err != nil || len(names) < minNodes {
		return nil, ignore(err, client.ErrNoNode)
	}
	var reads []*client.Pending[client.Node]
	for _, n := range oldestFirst(names) {
		reads = append(reads, c.GetAsync(ctx, childPath(dir, n.name)))
	}
	for _, read := range reads {
		node, err := read.Wait(ctx)
		if ignore(err, client.ErrNoNode) != nil {
			return nil, err
		}
		if err == nil && string(node.Data) == generation {
			paths = append(paths, node.Path)
		}
	}
	return paths, nil
}

// Leave is the second half of a double barrier: it waits until every member of the party has called Leave or has lost
// its session. The caller counts as having left even if ctx ends first.
func (p *Party) Leave(ctx context.Context) error {
	c := p.node.c
	p.node.startRemove()
	var members []string
	err := retry(ctx, c, func() (err error) {
		members, err = p.members(ctx, p.generation, 0)
		return err
	})
	for _, path := range slices.Backward(members) {
		if err == nil && path != p.node.path() {
			err = waitDeleted(ctx, c, path)
		}
	}
	return p.node.cleanUp(ctx, err)
}
