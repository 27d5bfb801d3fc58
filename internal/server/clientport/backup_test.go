package clientport_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

func withSuperAndNoACLs(cfg *embed.Config) {
	cfg.SuperDigest, cfg.SkipACL = acl.DigestIdentity("root:secret").ID, true
}

// A slowBuffer takes longer over each write than a session lasts.
type slowBuffer struct{ bytes.Buffer }

func (b *slowBuffer) Write(p []byte) (int, error) {
	time.Sleep(2 * time.Second)
	return b.Buffer.Write(p)
}

func TestBackupOutlastsItsSessionTimeout(t *testing.T) {
	onSite(t, 3, withSuperAndNoACLs, func(s *site) {
		leader, follower, _ := s.roles()
		value := bytes.Repeat([]byte{7}, 600_000)
		s.connect(leader).want(0, set("/", value))
		conn := s.dial(follower)
		defer conn.Close()
		download, err := backup.Begin(conn, []string{"root:secret"}, time.Second)
		require.NoError(s, err)
		var saved slowBuffer
		require.NoError(s, download.Copy(&saved))
		_, m, err := backup.Read(&saved)
		require.NoError(s, err)
		data, _, err := m.Tree.Get(nil, "/")
		require.NoError(s, err)
		require.Equal(s, value, data.Bytes())
	})
}

func TestBackupIsForTheSuperIdentityOnly(t *testing.T) {
	onSite(t, 1, withSuperAndNoACLs, func(s *site) {
		conn := s.dial("a")
		defer conn.Close()
		download, err := backup.Begin(conn, []string{"root:guess"}, timeout)
		require.NoError(s, err)
		var saved bytes.Buffer
		require.ErrorIs(s, download.Copy(&saved), tree.ErrNoAuth)
		require.Zero(s, saved.Len())
	})
}

// The bubble fails if the stream's coroutine is left behind.
func TestAbandonedBackupEndsWithItsConnection(t *testing.T) {
	onSite(t, 1, withSuperAndNoACLs, func(s *site) {
		c := s.connect("a")
		c.want(0, auth(acl.Digest, "root:secret"))
		require.Equal(s, wire.Code(0), c.callRaw(zkops.OpBackup, nil).Code)
		require.NoError(s, c.Close())
	})
}
