//go:build unix

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/compat/ensemble"
	"github.com/zooid/zooid/tree"
)

func TestOldDirectoriesOpenIntactAfterAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, dynamic bool) {
		t.Run("in place", func(t *testing.T) { openAfterKill(t, dynamic, false) })
		t.Run("copied", func(t *testing.T) { openAfterKill(t, dynamic, true) })
	})
}

func openAfterKill(t *testing.T, dynamic, copied bool) {
	copies := t.TempDir()
	c := startOldCluster(t, 4, dynamic)
	servers := c.Servers[:3]
	load := c.startLoad(servers)
	c.removeFourthServer(dynamic)
	load.awaitProgress()
	for _, s := range servers {
		c.awaitSnapshot(s)
	}
	c.Stop()

	if copied {
		for i, s := range servers {
			dir := filepath.Join(copies, fmt.Sprint(i))
			require.NoError(t, os.CopyFS(dir, os.DirFS(s.Dir)))
			require.NoError(t, os.RemoveAll(s.Dir))
			c.editConfig(s, "dataDir="+s.Dir, "dataDir="+dir)
		}
	}
	c.start(newZooid, servers...)
	for _, s := range servers {
		c.awaitVoters(s)
		// Check the log too, because a node that could not read its data would silently fetch it from the others.
		log, err := s.Log()
		require.NoError(t, err)
		require.NotContains(t, string(log), "damage")
	}
	load.finish(servers)
}

// removeFourthServer changes the voters to 1, 2 and 3.
func (c *cluster) removeFourthServer(dynamic bool) {
	staying := c.Servers[:3]
	if dynamic {
		c.run(oldZooid, "members", "remove", "4", "--server", staying[0].Addr)
	} else {
		for _, s := range staying {
			c.stopWhenSafe(s)
			c.editConfig(s, "server.4=", "#server.4=")
			c.start(oldZooid, s)
		}
	}
	for _, s := range staying {
		c.awaitVoters(s)
	}
	c.Servers[3].Kill()
}

func (c *cluster) awaitSnapshot(s *ensemble.Server) {
	c.await(func() error {
		snapshots, err := filepath.Glob(filepath.Join(s.Dir, "snapshot-*"))
		if err == nil && len(snapshots) == 0 {
			return fmt.Errorf("%s has no snapshot", s.Dir)
		}
		return err
	})
}

// run runs a subcommand as the super user.
func (c *cluster) run(zooid ensemble.Command, args ...string) {
	cmd := exec.CommandContext(c.ctx, zooid[0], args...)
	cmd.Env = append(os.Environ(), "ZOOID_AUTH="+superLogin)
	out, err := cmd.CombinedOutput()
	require.NoError(c, err, "%v: %s", args, out)
}

func TestOldBackupRestoresToTheSameTree(t *testing.T) {
	c := startOldCluster(t, 3, false)
	load := c.startLoad(c.Servers)
	load.finish(c.Servers)
	session := c.dial(c.Servers...)
	private := acl.List{{Scheme: acl.Digest, ID: acl.DigestIdentity("ann:secret").ID, Perms: acl.All}}
	_, err := session.Multi(c.ctx,
		client.CreateOp(writesRoot+"/container", []byte{}, client.Container),
		client.CreateOp(writesRoot+"/container/private", nil, client.WithACL(private)),
		client.SetOp(writesRoot, []byte("\x00\xff"), tree.AnyVersion),
	)
	require.NoError(t, err)
	want := c.readTree(session, writesRoot)
	backup := filepath.Join(t.TempDir(), "backup")
	c.run(oldZooid, "backup", backup, "--server", c.Servers[0].Addr)
	require.NoError(t, session.Close())
	for _, w := range load.writers {
		require.NoError(t, w.session.Close())
	}

	c.Stop()
	for _, s := range c.Servers {
		c.emptyDisk(s)
	}
	c.run(newZooid, "restore", backup, c.Servers[1].Dir) // its id comes from myid
	c.start(newZooid, c.Servers...)
	for _, s := range c.Servers {
		c.awaitVoters(s)
		session := c.dial(s)
		require.Equal(t, want, c.readTree(session, writesRoot))
		require.Len(t, c.readTree(session, ephemeralsRoot), 1, "a restore drops ephemerals")
	}
}

type znode struct {
	Path string
	Data []byte
	Stat tree.Stat
	ACL  acl.List
}

// readTree returns a subtree depth first, with siblings in order of name.
func (c *cluster) readTree(session *client.Client, top string) []znode {
	data, stat, err := session.Get(c.ctx, top)
	require.NoError(c, err)
	list, _, err := session.ACL(c.ctx, top)
	require.NoError(c, err)
	names, _, err := session.Children(c.ctx, top)
	require.NoError(c, err)
	slices.Sort(names)
	znodes := []znode{{top, data, stat, list}}
	for _, name := range names {
		znodes = append(znodes, c.readTree(session, path.Join(top, name))...)
	}
	return znodes
}
