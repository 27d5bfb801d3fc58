package client

import (
	"context"
	"errors"
	"slices"

	"github.com/zooid/zooid/tree"
)

// deleteWindow is how many requests DeleteAll keeps in flight at each depth.
const deleteWindow = 4096

// DeleteAll deletes a node and all its descendants. A missing node is not an error. DeleteAll is not atomic: after an
// error, part of the subtree may have been deleted.
func (c *Client) DeleteAll(ctx context.Context, path string) error {
	return c.deleteAll(ctx, []string{path})
}

// deleteAll tries to delete each node before it lists the children. A leaf therefore costs only one request. Also, if
// the session may not delete a node, deleteAll fails before it has deleted any of that node's children.
func (c *Client) deleteAll(ctx context.Context, paths []string) error {
	for paths := range slices.Chunk(paths, deleteWindow) {
		for len(paths) > 0 {
			var err error
			if paths, err = c.deleteLeaves(ctx, paths); err != nil {
				return err
			}
			children, err := c.childrenOf(ctx, paths)
			if err != nil {
				return err
			}
			if err := c.deleteAll(ctx, children); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteLeaves tries to delete every path, and returns the paths that remain because they have children.
func (c *Client) deleteLeaves(ctx context.Context, paths []string) (parents []string, err error) {
	deletes := make([]*Pending[struct{}], len(paths))
	for i, path := range paths {
		deletes[i] = c.DeleteAsync(ctx, path, tree.AnyVersion)
	}
	for i, pending := range deletes {
		switch _, err := pending.Wait(ctx); {
		case errors.Is(err, ErrNotEmpty):
			parents = append(parents, paths[i])
		case err != nil && !errors.Is(err, ErrNoNode):
			return nil, err
		}
	}
	return parents, nil
}

// childrenOf returns the paths of the children of all the parents.
func (c *Client) childrenOf(ctx context.Context, parents []string) (paths []string, err error) {
	listings := make([]*Pending[Listing], len(parents))
	for i, parent := range parents {
		listings[i] = c.ChildrenAsync(ctx, parent)
	}
	for i, parent := range parents {
		listing, err := listings[i].Wait(ctx)
		if err != nil && !errors.Is(err, ErrNoNode) {
			return nil, err
		}
		for _, name := range listing.Names {
			paths = append(paths, parent+"/"+name)
		}
	}
	return paths, nil
}
