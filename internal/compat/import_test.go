package compat

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/compat/ensemble"
	"github.com/zooid/zooid/tree"
)

var fixtures = flag.Bool("fixtures", false, "rewrite ../zk/zkimport/testdata from a small load")

func TestWhatZooKeeperWroteUnderLoadImportsToTheSameTree(t *testing.T) {
	for name, compression := range map[string]string{"plain": "", "gz": "gz", "snappy": "snappy"} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "plain" {
				t.Skip("the fixtures cover each compression")
			}
			checkImportAfterLoad(t, name, compression)
		})
	}
}

// checkImportAfterLoad kills ZooKeeper after a load, imports its files, and compares the trees that both serve.
func checkImportAfterLoad(t *testing.T, name, compression string) {
	writers, rounds, snapCount := 8, 60, 200
	if *fixtures {
		writers, rounds, snapCount = 3, 4, 60
	}
	source, imported := t.TempDir(), filepath.Join(t.TempDir(), "new")
	apache := ensemble.Config{
		Command: ensemble.Apache(root), Size: 1, Env: []string{"JVMFLAGS=" + shortLivedJVM},
		Settings: suiteSettings(
			"dataDir="+source+"/data", "dataLogDir="+source+"/logs", "forceSync=no", "preAllocSize=8",
			fmt.Sprint("snapCount=", snapCount), "snapshot.compression.method="+compression,
		),
	}
	e := start(t, apache)
	writeLoad(t, e, writers, rounds)
	e.Stop()

	out := run(t, importCommand(t, source+"/data", imported, "--log-dir", source+"/logs"))
	t.Log(out)
	fixture := filepath.Join("..", "zk", "zkimport", "testdata", name)
	if *fixtures {
		require.NoError(t, errors.Join(os.RemoveAll(fixture), os.CopyFS(fixture, os.DirFS(source))))
	}

	snapshots, err := filepath.Glob(source + "/data/version-2/snapshot.*")
	require.NoError(t, err)
	importFromEach(t, snapshots, source+"/logs")

	// ZooKeeper 3.8 may fail to start from a snapshot whose table lacks an ACL, so
	// it gets only snapshot.0, which is exact, and replays the whole log.
	for _, fuzzy := range snapshots[1:] {
		require.NoError(t, os.Remove(fuzzy))
	}
	theirs := dialAsSuper(t, start(t, apache))
	ours := serveImported(t, imported)
	want, ephemerals := withoutEphemerals(readZnodes(t, theirs, "/"))
	got := readZnodes(t, ours, "/")
	assert.Regexp(t, `digest +verified`, out)
	assert.Contains(t, out, fmt.Sprintf("sessions: %d, ephemerals: %d\n", writers+1, ephemerals))
	require.Equal(t, len(want), len(got))
	for i, n := range want {
		require.Equal(t, n, got[i])
	}
	require.Equal(t, nextSequentials(t, theirs, want), nextSequentials(t, ours, want))
	if *fixtures {
		text, err := json.Marshal(want)
		require.NoError(t, err)
		lines := strings.ReplaceAll(string(text), `{"Path"`, "\n"+`{"Path"`) + "\n"
		require.NoError(t, os.WriteFile(filepath.Join(fixture, "served.json"), []byte(lines), 0o600))
	}
}

// importFromEach imports from each snapshot in turn, to cover those that were written during the load.
func importFromEach(t *testing.T, snapshots []string, logDir string) {
	for _, snapshot := range snapshots {
		content, err := os.ReadFile(snapshot)
		require.NoError(t, err)
		alone := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(alone, filepath.Base(snapshot)), content, 0o600))
		out, err := importCommand(t, alone, t.TempDir(), "--log-dir", logDir).CombinedOutput()
		if !strings.Contains(string(out), "no snapshot is intact") { // the kill may have truncated the last snapshot
			require.NoError(t, err, "%s", out)
			assert.Regexp(t, `digest +verified`, string(out))
		}
	}
}

func TestAMembersDirectoryImportsAfterAnElection(t *testing.T) {
	if testing.Short() {
		t.Skip("this test needs three JVMs")
	}
	source, imported := t.TempDir(), t.TempDir()
	e, err := ensemble.Start(t.Context(), ensemble.Config{
		Command: ensemble.Apache(root), Size: 3, Dir: source, Env: []string{"JVMFLAGS=" + shortLivedJVM},
		Settings: suiteSettings("preAllocSize=8"),
	})
	require.NoError(t, err)
	defer e.Stop()
	writeLoad(t, e, 2, 10)
	leader, _, err := e.Roles(t.Context())
	require.NoError(t, err)
	leader.Kill()
	leader, _, err = e.Roles(t.Context())
	require.NoError(t, err)
	theirs := dialAsSuper(t, &ensemble.Ensemble{Servers: []*ensemble.Server{leader}})
	require.NoError(t, writeRounds(t.Context(), theirs, "/load/later", 3))
	want := readZnodes(t, theirs, "/load")
	e.Stop()

	out := run(t, importCommand(t, fmt.Sprint(source, "/", slices.Index(e.Servers, leader)+1), imported))

	assert.Regexp(t, `digest +verified`, out)
	ours := serveImported(t, imported)
	assert.Equal(t, want, readZnodes(t, ours, "/load"))
	assert.NotContains(t, string(readZnodes(t, ours, tree.ConfigPath)[0].Data), "server.2")
}

func importCommand(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), zooid[0], append([]string{"import"}, args...)...)
}

// serveImported starts a standalone zooid on an imported directory, and connects to it.
func serveImported(t *testing.T, dir string) *client.Client {
	cfg := ensemble.Config{Command: zooid, Size: 1, Settings: suiteSettings("dataDir=" + dir)}
	return dialAsSuper(t, start(t, cfg))
}

func dialAsSuper(t *testing.T, e *ensemble.Ensemble) *client.Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	c, err := client.Dial(ctx, e.Servers[0].Addr,
		client.WithAuth("digest", []byte("root:secret")), client.WithSessionTimeout(10*time.Minute))
	require.NoError(t, err)
	// Close the clients concurrently, because each Close waits for a server that has stopped.
	context.AfterFunc(t.Context(), func() { c.Close() })
	return c
}

// writeLoad writes a varied load from several writers at once. It leaves one session open for each writer,
// and one more.
func writeLoad(t *testing.T, e *ensemble.Ensemble, writers, rounds int) {
	c := dialAsSuper(t, e)
	_, err := c.Multi(t.Context(),
		client.CreateOp("/load", nil),
		client.CreateOp("/zookeeper/quota/load", nil),
		client.CreateOp("/zookeeper/quota/load/zookeeper_limits", []byte("count=1000000,bytes=-1")),
		client.CreateOp("/zookeeper/quota/load/zookeeper_stats", []byte("count=0,bytes=0")),
		client.CreateOp("/ephemerals", []byte{}),
	)
	require.NoError(t, err)
	_, err = c.Set(t.Context(), "/", []byte("the root"), tree.AnyVersion)
	require.NoError(t, err)

	done := make(chan error, writers)
	for w := range writers {
		stays, leaves := dialAsSuper(t, e), dialAsSuper(t, e)
		go func() {
			err := writeRounds(t.Context(), leaves, fmt.Sprintf("/load/a%d", w), rounds/2)
			err = errors.Join(err, leaves.Close())
			done <- errors.Join(err, writeRounds(t.Context(), stays, fmt.Sprintf("/load/b%d", w), rounds-rounds/2))
		}()
	}
	for range writers {
		require.NoError(t, <-done)
	}
}

func writeRounds(ctx context.Context, c *client.Client, dir string, rounds int) error {
	var errs []error
	must := func(_ any, err error) { errs = append(errs, err) }
	must(c.Create(ctx, dir, nil))
	must(c.Create(ctx, dir+"/unused", nil, client.Container))
	for i := range rounds {
		// Use a new ACL in each round, so that fuzzy snapshots refer to ACLs that are missing from their ACL tables.
		list := acl.List{
			{Scheme: acl.Digest, ID: fmt.Sprintf("%s%d:hash", dir, i), Perms: acl.All},
			{Scheme: acl.IP, ID: "10.0.0.0/8", Perms: acl.Read},
		}
		data := fmt.Appendf(nil, "%x\x00\xff", rand.Uint64())
		box := fmt.Sprintf("%s/box%d", dir, i)
		earlier := fmt.Sprintf("%s/box%d", dir, rand.IntN(i+1))

		must(c.Multi(ctx,
			client.CreateOp(box, data, client.Container),
			client.CreateOp(box+"/item", nil, client.WithACL(list)),
			client.CheckOp(box, 0)))
		must(c.Create(ctx, dir+"/ttl-", data, client.Sequential, client.WithTTL(time.Hour)))
		must(c.Create(ctx, "/ephemerals/e-", data, client.Sequential, client.Ephemeral))
		must(c.Set(ctx, earlier+"/item", data, tree.AnyVersion))
		must(c.SetACL(ctx, earlier, list[:1], tree.AnyVersion))
		must(c.Multi(ctx,
			client.DeleteOp(earlier+"/item", tree.AnyVersion),
			client.DeleteOp(earlier, tree.AnyVersion),
			client.CreateOp(earlier, []byte{}, client.WithACL(list)),
			client.CreateOp(earlier+"/item", nil),
			client.SetOp(dir, data, tree.AnyVersion)))
		must(c.Create(ctx, dir+"/brief", nil))
		errs = append(errs, c.Delete(ctx, dir+"/brief", 0))
		must(c.Set(ctx, box+"/item", data, tree.AnyVersion))
		must(c.SetACL(ctx, box+"/item", list[1:], tree.AnyVersion))

		// ZooKeeper also logs the writes that it refuses.
		_, multiErr := c.Multi(ctx, client.CreateOp(dir+"/never", nil), client.CheckOp(dir, 1<<30))
		_, err := c.Create(ctx, dir, nil)
		if !errors.Is(err, client.ErrNodeExists) || !errors.Is(multiErr, client.ErrBadVersion) {
			return fmt.Errorf("want ErrBadVersion and ErrNodeExists, got %w and %w", multiErr, err)
		}
	}
	return errors.Join(errs...)
}

type servedZnode struct {
	Path string
	Data []byte
	Stat tree.Stat
	ACL  acl.List
}

// readZnodes returns a subtree depth first, with siblings in order of name.
func readZnodes(t *testing.T, c *client.Client, top string) []servedZnode {
	getting, gettingACL := c.GetAsync(t.Context(), top), c.ACLAsync(t.Context(), top)
	names, _, err := c.Children(t.Context(), top)
	node, getErr := getting.Wait(t.Context())
	access, aclErr := gettingACL.Wait(t.Context())
	require.NoError(t, errors.Join(getErr, aclErr, err))
	znodes := []servedZnode{{top, node.Data, node.Stat, access.ACL}}
	slices.Sort(names)
	for _, name := range names {
		znodes = append(znodes, readZnodes(t, c, path.Join(top, name))...)
	}
	return znodes
}

// withoutEphemerals drops the ephemeral nodes, and counts each as deleted in its parent's Stat, as an import does.
func withoutEphemerals(all []servedZnode) (kept []servedZnode, dropped int) {
	index := map[string]int{}
	for _, n := range all {
		if n.Stat.EphemeralOwner == 0 {
			index[n.Path] = len(kept)
			kept = append(kept, n)
			continue
		}
		parent := &kept[index[path.Dir(n.Path)]].Stat
		parent.NumChildren--
		parent.Cversion++
	}
	return kept, len(all) - len(kept)
}

// nextSequentials gives each parent a sequential child, and returns their paths.
func nextSequentials(t *testing.T, c *client.Client, parents []servedZnode) (paths []string) {
	for some := range slices.Chunk(parents, 500) {
		var ops []client.Op
		for _, n := range some {
			ops = append(ops, client.CreateOp(path.Join(n.Path, "next-"), nil, client.Sequential))
		}
		results, err := c.Multi(t.Context(), ops...)
		require.NoError(t, err)
		for _, r := range results {
			paths = append(paths, r.Path)
		}
	}
	return paths
}
