package compat

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKazoosOwnTestsPass(t *testing.T) {
	// The bounds are Apache ZooKeeper's results.
	leastPassed, mostSkipped := 472, 6
	args := []string{"testdata/kazoo-suite", fmt.Sprintf("%q %s", zooid[0], zooid[1])}
	if testing.Short() {
		leastPassed, mostSkipped = 163, 5
		args = append(args, "-k", "test_client.py or test_lock.py or test_watchers.py or test_sasl.py")
	}

	summary := lastLine(run(t, exec.CommandContext(t.Context(), python, args...)))

	t.Log(summary)
	var passed, failed, skipped int
	_, err := fmt.Sscanf(summary, "%d passed, %d failed, %d skipped", &passed, &failed, &skipped)
	require.NoError(t, err)
	assert.Zero(t, failed)
	assert.GreaterOrEqual(t, passed, leastPassed)
	assert.LessOrEqual(t, skipped, mostSkipped)
}
