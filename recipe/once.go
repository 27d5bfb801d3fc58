package recipe

import (
	"context"
	"errors"

	"github.com/zooid/zooid/client"
)

// commitOnce applies a multi exactly once, even if its reply is lost. An ephemeral
// receipt in dir is its first step, so a second copy fails there.
func commitOnce(ctx context.Context, c *client.Client, dir string, op client.Op) error {
	name := uniquePrefix() + "receipt"
	receipt := &ticket{c: c, dir: dir, name: name, prefix: name}
	err := retry(ctx, c, func() error {
		_, err := c.Multi(ctx, client.CreateOp(receipt.path(), nil, client.Ephemeral), op)
		if failedStep(err) == 0 {
			return ignore(err, client.ErrNodeExists)
		}
		return err
	})
	if err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		_ = receipt.discard() // the outcome is what matters to the caller
	}
	return err
}

// ensure makes a persistent node and its ancestors, unless it is there.
func ensure(ctx context.Context, c *client.Client, path string) error {
	return retry(ctx, c, func() error {
		_, err := c.Create(ctx, path, nil, client.Parents)
		return ignore(err, client.ErrNodeExists)
	})
}
