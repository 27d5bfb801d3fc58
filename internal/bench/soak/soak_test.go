package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zooid/zooid/internal/bench/rig"
)

// flatHistory returns a history in which every gauge stands at 100.
func flatHistory() *history {
	var h history
	for period := range h {
		for server := range h[period] {
			sample := rig.Figures{}
			for _, g := range gauges() {
				sample[g.metric] = 100 * g.unit
			}
			h[period][server] = []rig.Figures{sample}
		}
	}
	return &h
}

func TestWarmingUpAndOneSpikeAreNotGrowth(t *testing.T) {
	h := flatHistory()
	h[0][2][0]["go_goroutines"] = 1
	h[periods-1][2][0]["go_goroutines"] = 1000
	assert.NoError(t, h.growth())
}

func TestASteadyLeakIsGrowth(t *testing.T) {
	h := flatHistory()
	for period := range h {
		h[period][2][0]["go_goroutines"] += float64(5 * period)
	}
	assert.EqualError(t, h.growth(), `server 3: "Goroutines" grew from 110 to 140`)
}

func TestAMissingMetricIsAnError(t *testing.T) {
	h := flatHistory()
	for period := range h {
		delete(h[period][0][0], "process_open_fds")
	}
	assert.EqualError(t, h.growth(), `server 1: "Descriptors" was not measured`)
}
