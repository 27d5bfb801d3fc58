package zoocfg

import (
	"crypto/tls"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/txnlog"
)

// explainedStartError starts a node on disk from the given lines of zoo.cfg, and returns the explained error.
func explainedStartError(t *testing.T, lines string, disk txnlog.FS) string {
	cfg := mustLoad(t, minimal+lines, nil).Config
	cfg.ClientAddr = ""
	cfg.FS = disk
	cfg.Logger = slog.New(slog.DiscardHandler)
	_, err := embed.Start(cfg)
	require.Error(t, err)
	text := Explain(err).Error()
	require.NotRegexp(t, `Peers|Founders|ClientPort|SuperDigest|acl\.|transport|Secret\b| ID is`, text)
	return text
}

func TestStartErrorNamesKeysAndNotGoFields(t *testing.T) {
	for lines, want := range map[string]string{
		"DigestAuthenticationProvider.superDigest=root:secret":  `DigestAuthenticationProvider.superDigest: must be "user:hash"`,
		"enforce.auth.enabled=true\nenforce.auth.schemes=other": `enforce.auth.schemes: "other" is not one of`,
		three + "zooid.secretFile=secret":                       "zooid.secretFile or $ZOOID_SECRET: the secret needs at least 16 bytes",
		three + "server.3=127.0.0.1:1:9":                        "the server.ID lines: nodes 1 and 3 have the same address",
		three + "server.4=127.0.0.1:1:9:observer":               "the server.ID lines: nodes 1 and 4 have the same address",
	} {
		require.Contains(t, explainedStartError(t, lines, txnlog.NewMemFS()), want)
	}
}

func TestErrorAboutAnotherServersDirectoryNamesTheKeys(t *testing.T) {
	var disk txnlog.FS
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3, embedtest.WithConfig(func(cfg *embed.Config) {
			if cfg.ID == 1 {
				disk = txnlog.NewMemFS()
				cfg.FS = disk
				cfg.Dir = "data"
			}
		}))
		cluster.Stop(1)
	})
	require.Regexp(t, "^the server.ID lines: .*this node is configured as standalone$", explainedStartError(t, "", disk))
	require.Regexp(t, "^myid.* is the directory of node 1, but this node is configured as node 2$",
		explainedStartError(t, three, disk))
}

func TestTakenPortIsReportedUnderItsKey(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	taken := listener.Addr().String()
	secure := embed.ClientPort{SecureAddr: taken, TLS: &tls.Config{Certificates: make([]tls.Certificate, 1)}}

	for want, cfg := range map[string]embed.Config{
		"^clientPort: listening":                   {ClientAddr: taken},
		"^secureClientPort: listening":             {ClientPort: secure},
		"^the server.ID lines: listening":          {ID: 1, Peers: map[int]string{1: taken}},
		"^this server's server.ID line: listening": {ID: 1, Peers: map[int]string{1: taken}, ListenAddr: taken},
	} {
		cfg.FS = txnlog.NewMemFS()
		_, err := embed.Start(cfg)
		require.ErrorContains(t, err, taken)
		require.Regexp(t, want, Explain(err))
	}
}
