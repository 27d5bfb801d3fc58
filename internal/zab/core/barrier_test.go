package core_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// An echo shows only that the leader still led when that heartbeat round began. If the delayed echo in this test
// also confirmed the second barrier, the invariant "fresh barrier" would fail.
func TestDelayedEchoDoesNotConfirmALaterBarrier(t *testing.T) {
	c := newCluster(3, 3)
	n1, n2, deposed := c.node(1), c.node(2), c.node(3)
	require.NoError(t, firstViolation(func() {
		c.bringUp()
		c.askBarrier(deposed)
		c.transmit(deposed, n1)
		require.True(t, c.send(n1, deposed), "node 1 echoes the round")

		c.hangUp(n1, deposed)
		c.hangUp(n2, deposed)
		c.run(n1, n2)
		c.propose(n2, "x")
		c.run(n1, n2)
		require.True(t, c.ledger.hasCommitted("x"))

		c.askBarrier(deposed)
		require.True(t, c.receive(deposed, n1), "the echo arrives")
		c.run(deposed)
	}))
	require.True(t, deposed.isLeader())
}
