package embed_test

import (
	"crypto/fips140"
	"crypto/rand"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/subprocess"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

func TestFIPSOnlyModeRefusesADigestLoginAndServesTheRest(t *testing.T) {
	subprocess.Run(t, func() {
		require.True(t, fips140.Enforced())
		// This test runs on real time, because Go's FIPS module gathers entropy from the clock.
		cluster := embedtest.NewCluster(t, 3)
		ctx := t.Context()
		for _, c := range []*client.Client{cluster.Connect(1), cluster.Dial(1)} {
			private := acl.List{{Scheme: acl.Digest, ID: acl.DigestIdentity("ann:a").ID, Perms: acl.All}}
			_, err := c.SetACL(ctx, "/", private, -1)
			require.ErrorIs(t, err, client.ErrInvalidACL)
			require.ErrorIs(t, c.AddAuth(ctx, acl.Digest, []byte("ann:a")), client.ErrAuthFailed)
		}
		require.ErrorContains(t, cluster.Connect(1).AddAuth(ctx, acl.Digest, []byte("ann:a")), "fips140=only")

		c := cluster.Dial(1)
		mustCreate(t, ctx, c, "/a")
		cluster.Crash(1) // the session resumes with its password
		cluster.Restart(1)
		cluster.Settle()
		require.True(t, znodeExists(t, ctx, c, "/a"))
	}, subprocess.FIPSOnly)
}

func TestFIPSOnlyModeRefusesSettingsThatNeedSHA1OrMD5(t *testing.T) {
	subprocess.Run(t, func() {
		for field, cfg := range map[string]embed.Config{
			"SuperDigest":          {SuperDigest: acl.DigestIdentity("root:a").ID},
			"ClientPort.SASLUsers": {ClientPort: embed.ClientPort{SASLUsers: map[string]string{"ann": "a"}}},
		} {
			cfg.FS = txnlog.NewMemFS()
			_, err := embed.Start(cfg)
			require.ErrorContains(t, err, field)
			require.ErrorContains(t, err, "fips140=only")
		}
	}, subprocess.FIPSOnly)
}

func TestFIPSOnlyModeAllowsASharedSecret(t *testing.T) {
	subprocess.Run(t, func() {
		tcp := transport.TCP{Secret: rand.Text()}
		listener, err := tcp.Listen("127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, "hello") // the dialler checks that it arrives
			}
		}()
		conn, err := tcp.Dial(t.Context(), listener.Addr().String())
		require.NoError(t, err)
		defer conn.Close()
		greeting, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.Equal(t, "hello", string(greeting))
	}, subprocess.FIPSOnly)
}
