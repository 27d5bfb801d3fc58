package backup_test

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// These files represent data on users' disks. Never change or regenerate them: a new format gets a new
// directory next to them.
const (
	directoryV1 = "testdata/v1/data"
	backupV1    = "testdata/v1/backup"

	clusterV1 = 0x6465509d8a998123
	sessionV1 = 0x1a2ce8bd7e80000
	lastV1    = 0x300000019
)

func requireStateV1(t *testing.T, m *state.Machine) {
	ann := acl.DigestIdentity("ann:secret")
	super := acl.Caller{{Scheme: acl.Super}}
	values := map[string]string{}
	for node := range m.Tree.Walk(super, "/") {
		values[node.Path] = node.Data.String()
	}
	require.Equal(t, map[string]string{
		"/": "", "/zookeeper": "", "/zookeeper/config": "", "/zookeeper/quota": "",
		"/old": "in the snapshot", "/old/seq-0000000000": "", "/old/seq-0000000005": "multi", "/old/ephemeral": "e",
		"/old/container": "c", "/old/container/child": "c", "/old/ttl": "ttl", "/old/private": "",
		"/new": "\x1b[31mred\xff", "/new/private": "hidden", "/new/ttl": "ttl",
	}, values)
	for _, path := range []string{"/old/private", "/new/private"} {
		list, _, err := m.Tree.ACL(super, path)
		require.NoError(t, err)
		require.Equal(t, acl.List{{Scheme: ann.Scheme, ID: ann.ID, Perms: acl.All}}, list)
	}
	stat, err := m.Tree.Exists(nil, "/new")
	require.NoError(t, err)
	require.Equal(t, tree.Stat{
		Czxid: 0x300000006, Mzxid: 0x300000007, Pzxid: 0x300000016, Ctime: 1798761613000, Mtime: 1798761614000,
		Version: 1, Cversion: 8, DataLength: 9, NumChildren: 2,
	}, stat)
	require.ElementsMatch(t, []string{"/old/ttl", "/new/ttl"}, m.Tree.Reapable(stat.Mtime+1<<41, 10))

	require.Equal(t, 1, m.Sessions.Len())
	s, _ := m.Sessions.Get(sessionV1)
	require.Equal(t, session.Attachment{
		Token:    3,
		Timeout:  10 * time.Minute,
		Password: session.HashPassword([]byte("0123456789abcdef")),
		Caller:   acl.Caller{ann},
	}, s.Attachment)
	require.Equal(t, []string{"/old/ephemeral"}, m.Tree.Ephemerals(sessionV1))
}

func TestDirectoryOfFormat1HasItsContents(t *testing.T) {
	log, err := txnlog.OpenReadOnly(directoryV1)
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Verify())
	var voters []int
	kinds := map[zkops.Opcode]bool{}
	history, err := backup.Replay{Visit: func(e *backup.Entry, _ *state.Outcome) error {
		if e.Control {
			voters = append(voters, len(e.Membership.Voters))
		} else {
			kinds[e.Request.Opcode] = true
		}
		return nil
	}}.Run(log)
	require.NoError(t, err)
	wantKinds := []zkops.Opcode{-102, -101, -100, -11, -10, 2, 5, 7, 14, 15, 19, 20, 21, 100}
	require.Equal(t, wantKinds, slices.Sorted(maps.Keys(kinds)))
	require.Equal(t, []int{2, 2, 1, 1}, voters)
	require.EqualValues(t, clusterV1, history.Membership.Cluster)
	require.EqualValues(t, lastV1, history.Last)
	requireStateV1(t, history.State)
}

func TestNodeStartsOnADirectoryOfFormat1(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(directoryV1)))
	node, err := embed.Start(embed.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer node.Close()
	c, err := node.Connect(t.Context())
	require.NoError(t, err)
	stat, err := c.Set(t.Context(), "/new", nil, 1)
	require.NoError(t, err)
	require.Greater(t, stat.Mzxid, int64(lastV1))
}

func TestBackupOfFormat1HasItsContents(t *testing.T) {
	file, err := os.ReadFile(backupV1)
	require.NoError(t, err)
	header, m, err := backup.Read(bytes.NewReader(file))
	require.NoError(t, err)
	want := backup.Header{Cluster: clusterV1, Zxid: lastV1, Digest: m.Digest(), Time: 1798885077090, Epoch: 4}
	require.Equal(t, want, header)
	requireStateV1(t, m)
}
