package zab

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zab/core"
)

var stopNode1 = stopCheck{self: 1, startedAt: 5, committed: 1<<32 | 7}

// healthy returns the report of an ensemble with the given number of voters and one observer, all up to date.
func healthy(voters int) (r core.Report) {
	for id := 1; id <= voters+1; id++ {
		votes := id <= voters
		r.Nodes = append(r.Nodes, core.NodeReport{
			ID: id, Configured: votes, Active: votes, Heard: true, Leader: 1, Applied: stopNode1.committed, Echoed: 6,
		})
	}
	return r
}

func TestOnlyOtherActiveVotersThatAreCaughtUpMakeStoppingSafe(t *testing.T) {
	require.NoError(t, stopNode1.evaluate(healthy(3)))

	for want, breakReport := range map[string]func(*core.Report){
		"node 3 is unreachable":                   func(r *core.Report) { r.Nodes[2].Heard = false },
		"node 3 has not been admitted yet":        func(r *core.Report) { r.Nodes[2].Active = false },
		"node 3 has no leader, or is catching up": func(r *core.Report) { r.Nodes[2].Leader = 0 },
		"node 3 lags, at zxid 1.6 of 1.7":         func(r *core.Report) { r.Nodes[2].Applied-- },
		"node 3 has not answered a heartbeat":     func(r *core.Report) { r.Nodes[2].Echoed-- },
		"node 3 does not hear node 2":             func(r *core.Report) { r.Nodes[2].Unheard = []int{2} },
		"a change of the membership":              func(r *core.Report) { r.Membership.Zxid++ },
	} {
		r := healthy(3)
		breakReport(&r)
		assert.ErrorContains(t, stopNode1.evaluate(r), want)
	}
}

func TestOneFullyConnectedMajorityMakesStoppingSafe(t *testing.T) {
	r := healthy(5)
	r.Nodes[1].Unheard = []int{3, 4}
	require.NoError(t, stopNode1.evaluate(r), "nodes 3, 4 and 5 remain")

	r.Nodes[4].Unheard = []int{4}
	require.ErrorContains(t, stopNode1.evaluate(r), "a majority is 3 of 5 voters, and without node 1 there would be 2")
}
