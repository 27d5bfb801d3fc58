package recipe

import (
	"context"
	"errors"
	"strings"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A receipt is an ephemeral node with a unique name, created in the same transaction as another write. If the reply to
// the transaction is lost, the existence of the receipt shows that the write was applied.

const receiptPrefix = "_receipt"

// newReceipt returns a receipt under dir, and the operation that creates it.
func newReceipt(c *client.Client, dir string) (receipt *ephemeral, create client.Op) {
	receipt = &ephemeral{c: c, dir: dir, name: receiptPrefix + uniquePrefix()}
	return receipt, client.CreateOp(receipt.path(), nil, client.Ephemeral)
}

func isReceipt(name string) bool { return strings.HasPrefix(name, receiptPrefix) }

// commitOnce applies op exactly once, even if replies are lost. It sends a multi that first creates a receipt under dir
// and then applies op. If an earlier attempt was applied, a retry fails because the receipt exists, and commitOnce
// counts that as a success.
func commitOnce(ctx context.Context, c *client.Client, dir string, op client.Op) error {
	receipt, createReceipt := newReceipt(c, dir)
	err := retryWrite(ctx, c, func(bool) error {
		_, err := c.Multi(ctx, createReceipt, op)
		if failure, ok := errors.AsType[*tree.MultiError](err); ok && failure.Index == 0 {
			return ignore(err, client.ErrNodeExists)
		}
		return err
	})
	if err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		receipt.startRemove()
	}
	return err
}
