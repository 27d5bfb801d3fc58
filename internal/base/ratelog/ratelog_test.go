package ratelog_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/ratelog"
)

func TestEachMessageAndIDIsLoggedOncePerInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := ratelog.New(t.Context(), slog.New(slog.NewTextHandler(&out, nil)), time.Minute)
		for range 3 {
			log.Warn("refused")
			log.WarnFor(1, "unreachable", "peer", 1)
			log.WarnFor(2, "unreachable", "peer", 2)
			time.Sleep(30 * time.Second)
		}
		require.Equal(t, 2, strings.Count(out.String(), "msg=refused"))
		require.Equal(t, 2, strings.Count(out.String(), "msg=unreachable peer=1"))
		require.Equal(t, 2, strings.Count(out.String(), "msg=unreachable peer=2"))
	})
}

func TestNothingIsLoggedAfterTheContextEnds(t *testing.T) {
	var out strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	log := ratelog.New(ctx, slog.New(slog.NewTextHandler(&out, nil)), time.Minute)
	cancel()
	log.Warn("refused")
	require.Empty(t, out.String())
}
