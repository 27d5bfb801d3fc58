package embed

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func TestLagIsCountedFromTheNewestCommitThatAnyNodeKnows(t *testing.T) {
	s := Status{Status: zab.Status{Committed: 2<<32 | 5, Nodes: []zab.NodeStatus{
		{Role: zab.Following, Applied: 2<<32 | 4},
		{Role: zab.Leading, Applied: 2<<32 | 9},
		{Role: zab.Looking, Applied: 1<<32 | 100},
		{Role: zab.Unreachable},
	}}}
	for i, want := range []int64{5, 0, 9, 0} {
		lag, known := s.Lag(s.Nodes[i])
		assert.Equal(t, want, lag)
		assert.Equal(t, i < 3, known)
	}
}

// Applying a write holds the pipeline's lock, possibly for a long time. The health checks work on a Node without a
// pipeline, which shows that they never wait for that lock.
func TestHealthChecksDoNotWaitForAnApply(t *testing.T) {
	n, err := Start(Config{FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer n.Close()
	require.NoError(t, n.Ready(t.Context()))

	h := (&Node{replicator: n.replicator}).Handler().ServeHTTP
	assert.HTTPSuccess(t, h, http.MethodGet, "/live", nil)
	assert.HTTPSuccess(t, h, http.MethodGet, "/ready", nil)
	assert.HTTPBodyContains(t, h, http.MethodGet, "/safe-to-stop", nil,
		"a majority is 1 of 1 voters, and without node 1 there would be 0")
}
