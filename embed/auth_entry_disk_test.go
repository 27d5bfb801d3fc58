package embed_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

// Users of ZooKeeper often write an ACL as "auth:user:password:cdrwa", although the id of an auth entry is ignored.
func TestPasswordInAnAuthEntryNeverReachesTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := txnlog.NewMemFS()
		node := start(t, embed.Config{FS: disk, Dir: "data"})
		c := connect(t, node, client.WithAuth(acl.Digest, []byte("ann:hunter2")))
		mustCreate(t, t.Context(), c, "/a", client.WithACL(acl.List{{Scheme: acl.Auth, ID: "ann:hunter2", Perms: acl.All}}))
		require.NoError(t, node.Close())

		names, err := disk.List("data")
		require.NoError(t, err)
		for _, name := range names {
			require.NotContains(t, contentOf(t, disk, filepath.Join("data", name)), "hunter2", name)
		}
	})
}
