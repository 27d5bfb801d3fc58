package core_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Two majorities of the founders need not share a disk: 1 and 3 are one, and after 1 has lost
// its disk, 1 and 2 are another. So bootstrap needs the promise of every founder.
func TestDiskLostDuringBootstrapLeavesOneEnsemble(t *testing.T) {
	c := newCluster(3, 3)
	n1, n2, n3 := c.node(1), c.node(2), c.node(3)
	require.NoError(t, firstViolation(func() {
		c.startAll()
		c.connectAll(n1, n2, n3)
		// Node 2 and the others learn that all are blank, and then it falls behind.
		for _, other := range []*node{n1, n3} {
			c.send(n2, other)
			c.send(other, n2)
		}
		for _, other := range []*node{n1, n3} {
			c.receive(n2, other)
			c.receive(other, n2)
		}
		c.run(n1, n3)

		// Node 2 still takes 3 for blank, and now 1 is blank whatever it did before.
		c.wipe(n1)
		c.start(n1)
		c.connect(n1, n2)
		c.run(n1, n2)

		c.bringUp()
		c.propose(n1, "x")
		c.run(n1, n2, n3)
	}))
	require.True(t, c.ledger.hasCommitted("x"), c.describe())
}
