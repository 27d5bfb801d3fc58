package recipe

import (
	"context"
	"errors"
	"path"

	"github.com/zooid/zooid/client"
)

// childPath joins dir and name. Unlike path.Join it does not clean the result, so a bad path is still refused.
func childPath(dir, name string) string {
	if dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}

// ensureExists creates a persistent node and its ancestors, unless they exist.
func ensureExists(ctx context.Context, c *client.Client, path string) error {
	_, err := c.Create(ctx, path, nil, client.Parents)
	return ignore(err, client.ErrNodeExists)
}

// withParent calls the function try, which creates a node under dir. If dir is missing, withParent creates it as a
// container and repeats the call. That can happen repeatedly, because the server may delete an empty container at any
// moment.
func withParent(ctx context.Context, c *client.Client, dir string, try func() error) error {
	for {
		if err := try(); !errors.Is(err, client.ErrNoNode) {
			return err
		}
		err := createContainer(ctx, c, dir)
		if ignore(err, client.ErrNodeExists, client.ErrNoNode) != nil {
			return err
		}
		// If the client's chroot does not exist, dir can never be created, and this loop would not end.
		if _, rootExists, err := c.Exists(ctx, "/"); err == nil && !rootExists {
			return &client.Error{Op: "create", Path: "/", Err: client.ErrNoNode}
		}
	}
}

// createContainer creates a container with persistent ancestors. A full tree accepts no more persistent nodes, so the
// ancestors then become containers too.
func createContainer(ctx context.Context, c *client.Client, dir string) error {
	_, err := c.Create(ctx, dir, nil, client.Container, client.Parents)
	if errors.Is(err, client.ErrQuotaExceeded) {
		return createNestedContainers(ctx, c, dir)
	}
	return err
}

// createNestedContainers creates dir and its missing ancestors, all as containers. It does not try to create an
// ancestor that exists, because the caller may lack the permission, and that error would hide the real cause.
func createNestedContainers(ctx context.Context, c *client.Client, dir string) error {
	_, err := c.Create(ctx, dir, nil, client.Container)
	if !errors.Is(err, client.ErrNoNode) || path.Dir(dir) == "/" {
		return err
	}
	err = createNestedContainers(ctx, c, path.Dir(dir))
	if ignore(err, client.ErrNodeExists) != nil {
		return err
	}
	_, err = c.Create(ctx, dir, nil, client.Container)
	return err
}

// waitDeleted waits until there is no node at path.
func waitDeleted(ctx context.Context, c *client.Client, path string) error {
	return waitUntil(ctx, c, func(change *client.OneShot) (bool, error) {
		_, _, err := c.Get(ctx, path, change) // Unlike Exists, Get sets no watch on a missing node.
		if errors.Is(err, client.ErrNoNode) {
			return true, nil
		}
		return false, err
	})
}
