//go:build unix

package upgrade

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

func TestRollingUpgradeLosesNoWriteAndNoSession(t *testing.T) {
	inBothModes(t, func(t *testing.T, dynamic bool) {
		t.Run("leader first", func(t *testing.T) { rollingUpgrade(t, dynamic, true) })
		t.Run("leader last", func(t *testing.T) { rollingUpgrade(t, dynamic, false) })
	})
}

func rollingUpgrade(t *testing.T, dynamic, leaderFirst bool) {
	c := startOldCluster(t, 3, dynamic)
	load := c.startLoad(c.Servers)
	for range 2 {
		s := c.nextToUpgrade(leaderFirst)
		c.upgrade(s)
		load.awaitProgress()
		c.replaceDisk(s)
		load.awaitProgress()
	}
	load.upgradeLastServer(c.nextToUpgrade(leaderFirst))
	load.finish(c.Servers)
}

// nextToUpgrade picks among the servers that run the old command.
func (c *cluster) nextToUpgrade(leaderFirst bool) *ensemble.Server {
	leader, followers, err := c.Roles(c.ctx)
	require.NoError(c, err)
	order := slices.Concat(followers, []*ensemble.Server{leader})
	if leaderFirst {
		slices.Reverse(order)
	}
	i := slices.IndexFunc(order, func(s *ensemble.Server) bool { return slices.Equal(s.Command, oldZooid) })
	return order[i]
}

func (c *cluster) upgrade(s *ensemble.Server) {
	c.stopWhenSafe(s)
	c.start(newZooid, s)
}

// replaceDisk restarts a server with an empty disk, and waits until the leader has admitted the new disk id.
func (c *cluster) replaceDisk(s *ensemble.Server) {
	c.stopWhenSafe(s)
	c.emptyDisk(s)
	c.start(newZooid, s)
	c.awaitVoters(s)
}
