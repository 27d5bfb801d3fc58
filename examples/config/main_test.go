package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

func TestABadEditLeavesTheLastGoodSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, demo(t.Context(), &out))
		assert.Equal(t, `2 workers
8 workers
still 8 workers: decoding "/app/settings": workers must be at least 1, not -1
4 workers
`, out.String())
	})
}

func TestAnIsolatedServiceKnowsThatItIsBehindAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		operator, service := cluster.Connect(1), cluster.Connect(3)
		_, err := service.Create(t.Context(), settingsPath, []byte(`{"workers": 2}`), client.Parents)
		require.NoError(t, err)
		live, err := recipe.FollowValue(t.Context(), service, settingsPath, parse)
		require.NoError(t, err)

		cluster.Isolate(3)
		_, err = operator.Set(t.Context(), settingsPath, []byte(`{"workers": 8}`), tree.AnyVersion)
		require.NoError(t, err)
		<-service.Context().Done()
		assert.Equal(t, "2 workers, which may be out of date", describe(live.Get()))

		cluster.Heal()
		time.Sleep(time.Second)
		assert.Equal(t, "8 workers", describe(live.Get()))
	})
}
