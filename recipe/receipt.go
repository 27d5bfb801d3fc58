package recipe

import (
	"context"
	"errors"
	"strings"

	"github.com/zooid/zooid/client"
)

// A receipt is an ephemeral node with a name of its own, made in the same transaction as
// something else, to show whether that was applied.
func newReceipt(c *client.Client, dir string) (receipt *ticket, create client.Op) {
	receipt = &ticket{c: c, dir: dir, name: receiptPrefix + uniquePrefix()}
	return receipt, client.CreateOp(receipt.path(), nil, client.Ephemeral)
}

const receiptPrefix = "_receipt"

func isReceipt(name string) bool { return strings.HasPrefix(name, receiptPrefix) }

// commitOnce applies op exactly once, even if its reply is lost: a second copy fails at
// the receipt.
func commitOnce(ctx context.Context, c *client.Client, dir string, op client.Op) error {
	receipt, create := newReceipt(c, dir)
	err := retryWrite(ctx, c, func(bool) error {
		_, err := c.Multi(ctx, create, op)
		if failedStep(err) == 0 {
			return ignore(err, client.ErrNodeExists)
		}
		return err
	})
	if err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		receipt.startDiscard()
	}
	return err
}
