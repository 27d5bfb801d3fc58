package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/raw"
	"github.com/zooid/zooid/tree"
)

// Steps create only ephemeral, container and TTL nodes, so an interrupted step leaves nothing behind permanently.

func reads(set *keySet) step {
	return func(ctx context.Context, c *client.Client, _ string) error {
		for range 24 {
			c.GetAsync(ctx, set.keys[rand.IntN(len(set.keys))].path)
		}
		_, _, err := c.Children(ctx, scratchDir)
		return err
	}
}

func multis(ctx context.Context, c *client.Client, path string) error {
	create := client.CreateOp(path, nil, client.Ephemeral)
	if _, err := c.Multi(ctx, create, client.CheckOp(path, 1)); !errors.Is(err, client.ErrBadVersion) {
		return errors.Join(errors.New("a multi was not refused for its version"), err)
	}
	_, err := c.Multi(ctx, create, client.SetOp(path, []byte(path), 0), client.DeleteOp(path, 1))
	return err
}

// reaped creates a container and a TTL node, and leaves both for the leader to remove.
func reaped(ctx context.Context, c *client.Client, path string) error {
	_, err := c.Multi(ctx,
		client.CreateOp(path, nil, client.Container),
		client.CreateOp(path+"/ttl", nil, client.WithTTL(time.Second)))
	return err
}

// oneShots sets two one-shot watches. It triggers one and cancels the other.
func oneShots(ctx context.Context, c *client.Client, path string) error {
	var fired, cancelled client.OneShot
	defer fired.Stop()
	defer cancelled.Stop()
	c.ExistsAsync(ctx, path+"/never", &cancelled)
	if _, _, err := c.Exists(ctx, path, &fired); err != nil {
		return err
	}
	if _, err := c.Create(ctx, path, nil, client.Ephemeral); err != nil {
		return err
	}
	if _, err := fired.Wait(ctx); err != nil {
		return err
	}
	return c.Delete(ctx, path, tree.AnyVersion)
}

// stream returns a step that watches a path, creates the node, waits for the event, and deletes the node.
func stream(opts ...client.WatchOption) step {
	return func(ctx context.Context, c *client.Client, path string) error {
		created := false
		for event, err := range c.Watch(ctx, path, opts...) {
			if err == nil && !created {
				_, err = c.Create(ctx, path, nil, client.Ephemeral)
				created = true
			}
			if err != nil {
				return err
			}
			if event.Exists {
				break
			}
		}
		return c.Delete(ctx, path, tree.AnyVersion)
	}
}

// follow keeps a recursive watch on watchedDir, where the small writes go, until the given time.
func follow(ctx context.Context, c *client.Client, until time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for _, err := range c.Watch(ctx, watchedDir, client.Recursive) {
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("watching %q: %w", watchedDir, err)
		}
	}
	return nil
}

// closeSession opens a session with an identity, a watch and an ephemeral node, and then closes it.
func (l *load) closeSession(ctx context.Context, _ *client.Client, path string) error {
	c, err := dial(ctx, l.Servers...)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.AddAuth(ctx, "digest", []byte(path+":password")); err != nil {
		return err
	}
	c.ExistsAsync(ctx, path+"/never", new(client.OneShot))
	_, err = c.Create(ctx, path, nil, client.Ephemeral, client.Sequential)
	return err
}

// abandonSession opens a session with a watch and an ephemeral node, and lets it expire. The connection is closed
// at a random time, either before or after the expiry.
func (l *load) abandonSession(_ context.Context, _ *client.Client, path string) error {
	const timeout = 4 * time.Second
	s, err := raw.Dial(l.Servers[rand.IntN(len(l.Servers))].Addr, timeout, time.Now().Add(timeout))
	if err == nil {
		s.Send(raw.AddWatch, []byte(path+"/never"), nil)
		err = s.Call(raw.CreateEphemeral, []byte(path))
		time.AfterFunc(rand.N(2*timeout), func() { _ = s.Conn.Close() }) // the server may have closed it
	}
	if err != nil { // the server may be down, and a raw session does not try another
		return errors.Join(client.ErrConnectionLost, err)
	}
	return nil
}
