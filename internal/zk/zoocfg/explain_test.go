package zoocfg

import (
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/txnlog"
)

// refusal starts a node from the lines, on disk, and returns why that fails.
func refusal(t *testing.T, lines string, disk txnlog.FS) string {
	cfg := mustLoad(t, minimal+lines, nil).Config
	cfg.ClientAddr, cfg.FS, cfg.Logger = "", disk, slog.New(slog.DiscardHandler)
	_, err := embed.Start(cfg)
	require.Error(t, err)
	text := Explain(err).Error()
	require.NotRegexp(t, `Peers|Founders|ClientPort|SuperDigest|acl\.|transport|Secret\b| ID is`, text)
	return text
}

func TestRefusedStartSpeaksOfKeysAndNotOfGoFields(t *testing.T) {
	for lines, want := range map[string]string{
		"DigestAuthenticationProvider.superDigest=root:secret":  `DigestAuthenticationProvider.superDigest: it must be "user:hash"`,
		"enforce.auth.enabled=true\nenforce.auth.schemes=other": `enforce.auth.schemes: it has "other"`,
		three + "zooid.secretFile=secret":                       "the secret needs at least 16 bytes",
		three + "server.3=127.0.0.1:1:9":                        "the server.ID lines: nodes 1 and 3 have the same address",
		three + "server.4=127.0.0.1:1:9:observer":               "the server.ID lines: nodes 1 and 4 have the same address",
	} {
		require.Contains(t, refusal(t, lines, txnlog.NewMemFS()), want)
	}
}

func TestAnotherServersDirectoryIsRefusedInTheFilesWords(t *testing.T) {
	var disk txnlog.FS
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3, embedtest.WithConfig(func(cfg *embed.Config) {
			if cfg.ID == 1 {
				disk = txnlog.NewMemFS()
				cfg.FS, cfg.Dir = disk, "data"
			}
		}))
		cluster.Stop(1)
	})
	require.Regexp(t, "^the server.ID lines: .*they make a standalone server$", refusal(t, "", disk))
	require.Regexp(t, "^myid.* is the directory of node 1, and this server is 2$", refusal(t, three, disk))
}
