package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickstartLosesNothingWhenItsLeaderStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))

		const want = `three nodes are up, and node %d leads
watching /app: current ""
watching /app: created "hello"
watching /app: data changed "world"
stopped node %d amid 1000 writes, and node %d leads
node %d holds 1000 jobs: none lost, none twice
`
		var leader, stopped, successor, reader int
		_, err := fmt.Sscanf(out.String(), want, &leader, &stopped, &successor, &reader)
		require.NoError(t, err, out.String())
		assert.Equal(t, leader, stopped)
		survivors := []int{stopped%3 + 1, (stopped+1)%3 + 1}
		assert.Subset(t, survivors, []int{successor, reader})
	})
}
