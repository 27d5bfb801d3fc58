package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/sim"
)

func TestInvariantsHoldOnAFixedSetOfSeeds(t *testing.T) {
	seeds := 200
	if testing.Short() {
		seeds = 20
	}
	total := sim.RunMany(0, seeds, nil)
	require.NoError(t, total.Err, "replay it with: go run ./internal/test/sim/simulate -replay SEED")
	t.Log(total)
	require.Greater(t, total.Commits, 500*total.Seeds)
	require.Greater(t, total.Faults, 5*total.Seeds)
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(8) {
		var first, second strings.Builder
		traced := sim.Run(seed, &first)
		sim.Run(seed, &second)
		require.True(t, first.String() == second.String(), "the traces of seed %d differ", seed)
		require.Contains(t, first.String(), "is committed")
		require.Equal(t, traced, sim.Run(seed, nil), "tracing changes the run")
	}
}

func BenchmarkSeed(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		require.NoError(b, sim.Run(seed, nil).Err)
	}
}
