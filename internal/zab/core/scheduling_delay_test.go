package core_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// starve runs the cluster for some ticks, during which messages to and from the starved nodes get through only every
// 20 ticks. Those nodes report the given scheduling delay.
func (c *cluster) starve(ticks int, reported uint64, starved ...*node) {
	isStarved := map[*node]bool{}
	for _, n := range starved {
		isStarved[n] = true
	}
	for tick := range ticks {
		var running []*node
		for _, n := range c.nodes {
			if isStarved[n] {
				n.core.ObserveSchedulingDelay(reported)
			} else {
				n.core.ObserveSchedulingDelay(0)
			}
			c.tick(n)
			if !isStarved[n] || tick%20 == 0 {
				running = append(running, n)
			}
		}
		c.connectAll(running...)
		c.run(running...)
	}
}

func TestSchedulingDelayCausesNoElection(t *testing.T) {
	for name, ids := range map[string][]int{"leader": {3}, "followers": {1, 2}, "all": {1, 2, 3}} {
		t.Run(name, func(t *testing.T) {
			keepsItsLeader := func(reportedDelay uint64) bool {
				c := newCluster(3, 3)
				c.bringUp()
				var starved []*node
				for _, id := range ids {
					starved = append(starved, c.node(id))
				}
				link := c.node(3).link
				c.starve(401, reportedDelay, starved...)
				return c.node(3).isLeader() && c.node(3).link == link
			}
			require.True(t, keepsItsLeader(5))
			require.False(t, keepsItsLeader(0), "the same silence from nodes that report no delay is a failure")
		})
	}
}

func TestFailureDetectionIsQuickAgainAfterTheLoadEnds(t *testing.T) {
	c := newCluster(3, 3)
	c.bringUp()
	c.starve(201, 5, c.nodes...)
	c.starve(201, 0)

	n1, n2 := c.node(1), c.node(2)
	for range 10 {
		c.tick(n1)
		c.tick(n2)
		c.run(n1, n2)
	}
	require.True(t, n2.isLeader(), "node 3 has been silent for 10 ticks")
}
