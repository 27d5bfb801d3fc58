package client_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
)

func TestLongReadsSeeEarlierWritesAndNoLaterOne(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		const children = 9000 // enough for a node to list them from a frozen tree
		c := server.Connect()
		create(t, c, "/p", "")
		c.MultiAsync(ctx, slices.Repeat([]client.Op{client.CreateOp("/p/n", nil, client.Sequential)}, children)...)
		listing := c.ChildrenAsync(ctx, "/p")
		create(t, c, "/p/later", "")

		var waiters sync.WaitGroup
		for range 2 {
			waiters.Go(func() {
				got, err := listing.Wait(ctx)
				assert.NoError(t, err)
				assert.Len(t, got.Names, children)
			})
		}
		waiters.Wait()

		events := follow(t, c.Watch(ctx, "/p", client.Recursive))
		require.Len(t, events.want("current /p=").Descendants, children+1)
		create(t, c, "/p/last", "")
		events.want("created /p/last=")
	})
}
