package main

import (
	"crypto/rand"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAcknowledgedWritesSurviveKillingEveryProcess(t *testing.T) {
	e := newEnsemble(t, "")
	var acknowledged []string
	for range 4 {
		all := e.startAll(t)
		killAll(t, all)

		for _, p := range all {
			// The names include their sequence suffixes, so an entry that was lost and then written again fails the test.
			require.Subset(t, p.found, acknowledged)
			requireEachOnce(t, append(p.found, p.wrote...))
		}
		for _, p := range all {
			acknowledged = append(acknowledged, p.wrote...)
		}
	}
}

// requireEachOnce requires that no entry occurs twice, ignoring the sequence suffixes.
func requireEachOnce(t *testing.T, names []string) {
	seen := map[string]string{}
	for _, name := range names {
		entry := strings.TrimRight(name, "0123456789")
		require.Empty(t, seen[entry], "the same entry as %s", name)
		seen[entry] = name
	}
}

func TestInterruptEndsANodeCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to a process")
	}
	node := newEnsemble(t, rand.Text()).startAll(t)[0]

	require.NoError(t, node.cmd.Process.Signal(os.Interrupt))
	<-node.ended
	assert.NoError(t, node.err)
}

func TestShortSecretIsRefused(t *testing.T) {
	out, err := newEnsemble(t, "short").command(t, 1).CombinedOutput()
	require.EqualError(t, err, "exit status 1")
	assert.Contains(t, string(out), "Secret")
}
