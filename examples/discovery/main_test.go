package main

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/recipe"
)

func TestTheCallerSeesServersComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, demo(t.Context(), &out))
		assert.Equal(t, `servers: []
servers: [192.0.2.1:80]
servers: [192.0.2.1:80 192.0.2.2:80]
servers: [192.0.2.2:80]
`, out.String())
	})
}

func TestAnIsolatedServerIsDroppedAndListedAgainOnceItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		servers, err := recipe.FollowGroup(t.Context(), cluster.Connect(1), service)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- announce(ctx, cluster.Node(3).Connect, "api", "192.0.2.3:80") }()
		addressesLater := func() []string {
			time.Sleep(2 * client.DefaultSessionTimeout)
			return addresses(servers.Get())
		}
		assert.Equal(t, []string{"192.0.2.3:80"}, addressesLater())

		cluster.Isolate(3)
		assert.Empty(t, addressesLater())

		cluster.Heal()
		assert.Equal(t, []string{"192.0.2.3:80"}, addressesLater())

		stop()
		assert.NoError(t, <-done)
	})
}
