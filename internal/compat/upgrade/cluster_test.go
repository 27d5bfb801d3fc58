//go:build unix

package upgrade

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	superLogin = "root:secret"

	// testTimeout bounds each test, and with it every wait in the test.
	testTimeout  = 90 * time.Second
	pollInterval = 10 * time.Millisecond
)

// A cluster holds the server processes of one test. Its methods are the actions of an operator.
type cluster struct {
	*testing.T
	*ensemble.Ensemble
	ctx context.Context
}

// inBothModes runs test with a static list of members and with reconfigEnabled.
func inBothModes(t *testing.T, test func(t *testing.T, dynamic bool)) {
	t.Run("static", func(t *testing.T) { test(t, false) })
	t.Run("dynamic", func(t *testing.T) { test(t, true) })
}

func startOldCluster(t *testing.T, size int, dynamic bool) *cluster {
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	t.Cleanup(cancel)
	e, err := ensemble.Start(ctx, ensemble.Config{
		Command: oldZooid, Size: size, Dir: t.TempDir(), HTTP: true,
		Settings: []string{
			fmt.Sprint("reconfigEnabled=", dynamic),
			"snapCount=200",
			"DigestAuthenticationProvider.superDigest=" + acl.DigestIdentity(superLogin).ID,
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		e.Stop()
		if t.Failed() {
			t.Log(e.Logs())
		}
	})
	return &cluster{T: t, Ensemble: e, ctx: ctx}
}

// await polls until check returns nil.
func (c *cluster) await(check func() error) {
	c.Helper()
	for {
		err := check()
		if err == nil {
			return
		}
		select {
		case <-c.ctx.Done():
			require.NoError(c, err, "after %v", testTimeout)
		case <-time.After(pollInterval):
		}
	}
}

// get fetches a path from a server's HTTP port. It returns the body, and an error unless its status is 200.
func get(s *ensemble.Server, path string) ([]byte, error) {
	web := http.Client{Timeout: 5 * time.Second}
	response, err := web.Get("http://" + s.HTTPAddr + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of %s: %s: %s", path, s.Addr, response.Status, body)
	}
	return body, err
}

func (c *cluster) awaitHTTPOK(s *ensemble.Server, path string) {
	c.Helper()
	c.await(func() error {
		_, err := get(s, path)
		return err
	})
}

// awaitVoters waits until s reports that exactly the nodes 1, 2 and 3 are configured as voters, and all are active.
func (c *cluster) awaitVoters(s *ensemble.Server) {
	c.Helper()
	c.await(func() error {
		body, err := get(s, "/status")
		if err != nil {
			return err
		}
		var status struct {
			Nodes []struct {
				ID            int
				Seated, Voter bool // configured as a voter, and active as one
			}
		}
		require.NoError(c, json.Unmarshal(body, &status))
		var configured, active []int
		for _, node := range status.Nodes {
			if node.Seated {
				configured = append(configured, node.ID)
			}
			if node.Voter {
				active = append(active, node.ID)
			}
		}
		want := []int{1, 2, 3}
		if !slices.Equal(configured, want) || !slices.Equal(active, want) {
			return fmt.Errorf("the voters are not %v: %s", want, body)
		}
		return nil
	})
}

func (c *cluster) stopWhenSafe(s *ensemble.Server) {
	c.Helper()
	c.awaitHTTPOK(s, "/safe-to-stop")
	require.NoError(c, s.Terminate(c.ctx))
}

// start runs the servers with a command, and waits until all are ready.
func (c *cluster) start(command ensemble.Command, servers ...*ensemble.Server) {
	c.Helper()
	for _, s := range servers {
		s.Command = command
		require.NoError(c, s.Start(c.ctx))
	}
	for _, s := range servers {
		c.awaitHTTPOK(s, "/ready")
	}
}

// emptyDisk leaves only myid in the directory of a stopped server.
func (c *cluster) emptyDisk(s *ensemble.Server) {
	entries, err := os.ReadDir(s.Dir)
	require.NoError(c, err)
	for _, entry := range entries {
		if entry.Name() != "myid" {
			require.NoError(c, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
		}
	}
}

// editConfig replaces text in a server's zoo.cfg, and fails the test if the text is not there.
func (c *cluster) editConfig(s *ensemble.Server, from, to string) {
	path := s.Dir + ".cfg"
	text, err := os.ReadFile(path)
	require.NoError(c, err)
	require.Contains(c, string(text), from)
	require.NoError(c, os.WriteFile(path, []byte(strings.Replace(string(text), from, to, 1)), 0o600))
}

// dial opens a session of the super user, which may move among the servers.
func (c *cluster) dial(servers ...*ensemble.Server) *client.Client {
	addrs := strings.Join(ensemble.Addrs(servers...), ",")
	session, err := client.Dial(c.ctx, addrs, client.WithAuth("digest", []byte(superLogin)))
	require.NoError(c, err)
	c.Cleanup(func() { session.Close() })
	return session
}
