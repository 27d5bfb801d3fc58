//go:build unix

package upgrade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

const raising = `msg="raising the version"`

// upgradeLastServer upgrades the only remaining old server, which has kept the ensemble's version at 1. The
// version must then rise to 2, after which the old command must be unable to join.
func (l *load) upgradeLastServer(last *ensemble.Server) {
	for _, s := range l.Servers {
		if s != last { // the old command shows no version
			require.NoError(l, l.checkVersion(s, 1))
			require.NotContains(l, l.logOf(s), raising)
		}
	}
	l.upgrade(last)
	for _, s := range l.Servers {
		l.await(func() error { return l.checkVersion(s, 2) })
	}
	logged := slices.ContainsFunc(l.Servers, func(s *ensemble.Server) bool {
		return strings.Contains(l.logOf(s), raising)
	})
	require.True(l, logged, "no leader has logged %s", raising)
	l.awaitProgress()

	l.stopWhenSafe(last)
	l.requireOldRefusesDirectory(last)
	l.start(newZooid, last)

	l.stopWhenSafe(last)
	l.emptyDisk(last)
	l.requireOldNeverServes(last)
	l.emptyDisk(last)
	l.start(newZooid, last)
	l.awaitVoters(last)
}

func (c *cluster) checkVersion(s *ensemble.Server, want int) error {
	body, err := get(s, "/status")
	if err != nil {
		return err
	}
	var status struct{ Version int }
	require.NoError(c, json.Unmarshal(body, &status))
	if status.Version != want {
		return fmt.Errorf("the version is not %d: %s", want, body)
	}
	return nil
}

func (c *cluster) logOf(s *ensemble.Server) string {
	log, err := s.Log()
	require.NoError(c, err)
	return string(log)
}

// startOld starts the old command on s, without waiting for it to serve. It returns a function that returns what
// this run has logged.
func (c *cluster) startOld(s *ensemble.Server) (log func() string) {
	earlier := len(c.logOf(s))
	s.Command = oldZooid
	require.NoError(c, s.Start(c.ctx))
	return func() string { return c.logOf(s)[earlier:] }
}

func (c *cluster) requireOldRefusesDirectory(s *ensemble.Server) {
	log := c.startOld(s)
	require.ErrorContains(c, s.Wait(c.ctx), "exit status 1")
	require.Contains(c, log(), "has format version 2")
}

// requireOldNeverServes checks that the old command, on an empty disk, is refused by its peers and never becomes
// ready. It leaves the server stopped.
func (c *cluster) requireOldNeverServes(s *ensemble.Server) {
	const refusal = "the other end speaks peer protocol 2"
	log := c.startOld(s)
	c.awaitHTTPOK(s, "/live")
	c.await(func() error {
		_, err := get(s, "/ready")
		require.ErrorContains(c, err, "503")
		if !strings.Contains(log(), refusal) {
			return fmt.Errorf("the log does not say that %s", refusal)
		}
		return nil
	})
	require.NoError(c, s.Terminate(c.ctx))
	require.NotRegexp(c, `msg=(leading|following|observing)`, log())
}
