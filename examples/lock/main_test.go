package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed/embedtest"
)

func TestNoPaymentIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, demo(t.Context(), &out))
		assert.Equal(t, "5 payments of 10 make 50\n", out.String())
	})
}

func TestAFrozenHolderCannotOverwriteItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		frozen, successor := cluster.Connect(1), cluster.Connect(2)
		_, err := frozen.Create(t.Context(), balancePath, []byte("0"))
		require.NoError(t, err)

		err = pay(t.Context(), frozen, 1, func() {
			cluster.Pause(1)
			require.NoError(t, pay(t.Context(), successor, 10, func() {}))
			cluster.Resume(1)
		})
		require.Error(t, err)

		cluster.Settle()
		total, err := balance(t.Context(), successor)
		require.NoError(t, err)
		assert.Equal(t, 10, total)
	})
}
