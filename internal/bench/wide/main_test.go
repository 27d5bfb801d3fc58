package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFailedCheckLeavesOnlyItsFeatureWithoutFigures(t *testing.T) {
	broken := func(t *trial) {
		t.report("early", "B", 1)
		t.parallel(2, func(i int) { expect(t, "the caller", i, 0) })
	}
	working := func(t *trial) { t.report("square", "B", float64(t.size*t.size)) }
	via := []string{inProcess}

	rows, err := settings{scale: 0.5, work: t.TempDir()}.measure(t.Context(), []feature{
		{"broken", via, 2, 20, "keys", setup{nodes: 1}, broken},
		{"working", via, 2, 20, "keys", setup{nodes: 1}, working},
	}, via)

	require.EqualError(t, err, "broken via inprocess: at 1 keys: the caller: got 1, want 0")
	require.Equal(t, [][]string{
		{"broken", inProcess, "failed", "", "", "", "", "", ""},
		{"working", inProcess, "square", "B", "1 keys", "1", "10 keys", "100", "100.00"},
	}, rows)
}
