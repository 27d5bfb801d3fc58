package client_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
)

func TestReconfigThatCannotBeDoneSaysWhy(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect(as(testserver.SuperCredential))
		_, err := c.Reconfig(ctx, nil, []int{3}, -1)
		if !server.Remote() {
			require.ErrorIs(t, err, errors.ErrUnsupported)
			require.ErrorContains(t, err, "ChangeMembers")
			return
		}
		require.ErrorIs(t, err, client.ErrReconfigDisabled)
		require.ErrorIs(t, errOf(c.Reconfig(ctx, nil, nil, -1)), client.ErrBadArguments)
	})
}
