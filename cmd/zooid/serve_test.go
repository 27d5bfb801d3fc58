//go:build unix

package main

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

const standalone = "dataDir=data\nclientPortAddress=127.0.0.1\nclientPort=0\n"

func TestStandaloneServerKeepsItsDataAcrossARestart(t *testing.T) {
	ctx := bounded(t)
	home := newHome(t, map[string]string{"zoo.cfg": standalone})
	s := start(t, home, "serve", "zoo.cfg")
	c := dial(t, s.clientAddr(t))
	_, err := c.Create(ctx, "/kept", []byte("yes"))
	require.NoError(t, err)
	require.NoError(t, c.Close())
	s.terminate(t)

	c = dial(t, start(t, home, "serve", "zoo.cfg").clientAddr(t))
	defer c.Close()
	data, _, err := c.Get(ctx, "/kept")
	require.NoError(t, err)
	assert.Equal(t, "yes", string(data))
}

func TestWithNoFileItServesLoopbackFromALocalDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	settings, err := configure(nil, slog.Default())
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:2181", settings.Config.ClientAddr)
	assert.Equal(t, "zooid-data", settings.Config.Dir)
	assert.Empty(t, settings.HTTPAddr)

	t.Chdir(newHome(t, map[string]string{"zooid-data/version-2/log.1": ""}))
	_, err = configure(nil, slog.Default())
	assert.ErrorContains(t, err, "ZooKeeper's data")
}

func TestEachIgnoredKeyIsLoggedOnceWithoutItsValue(t *testing.T) {
	zooCfg := standalone + "initLimit=5\ninitLimit=10\nssl.keyStore.password=hunter2\n"
	s := start(t, newHome(t, map[string]string{"zoo.cfg": zooCfg}), "serve", "zoo.cfg")
	s.clientAddr(t)
	log := s.terminate(t)
	assert.Equal(t, 2, strings.Count(log, "ignoring"))
	assert.Contains(t, log, "key=initLimit")
	assert.Contains(t, log, "key=ssl.keyStore.password")
	assert.NotContains(t, log, "hunter2")
}

func TestRefusedStartExitsWithOneAndNamesTheKey(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	_, takenPort, _ := net.SplitHostPort(taken.Addr().String())
	one := "standaloneEnabled=false\nserver.1=" + taken.Addr().String() + ":3888\n"

	for lines, want := range map[string]string{
		"java.security.auth.login.config=kerberos": "asks for Kerberos",
		"dataDir=old":                                            "`zooid import`",
		"zooid.httpAddress=8080":                                 `zooid.httpAddress is "8080", and must be HOST:PORT`,
		"zooid.httpAddress=" + taken.Addr().String():             "zooid.httpAddress: listen",
		"clientPort=" + takenPort:                                "clientPort: listening",
		"DigestAuthenticationProvider.superDigest=super:hunter2": "DigestAuthenticationProvider.superDigest: ",
		"enforce.auth.enabled=true\nenforce.auth.schemes=other":  "enforce.auth.schemes: ",
		one:                            "the server.ID lines: listening",
		one + "zooid.secretFile=short": "zooid.secretFile",
		one + "server.2=" + taken.Addr().String() + ":3889": "server.ID lines: ",
	} {
		log, err := start(t, newHome(t, map[string]string{
			"zoo.cfg": standalone + lines, "data/myid": "1", "short": "hunter2", "old/version-2/snapshot.0": "",
			"kerberos": "Server { com.sun.security.auth.module.Krb5LoginModule required; };",
		}), "serve", "zoo.cfg").wait()
		assert.EqualError(t, err, "exit status 1", lines)
		assert.Contains(t, log, want)
		assert.NotContains(t, log, "hunter2")
	}
}

// switchingHosts is a host provider that offers addr until the client has connected once, and then offers
// then.
type switchingHosts struct {
	addr, then string
	tried      bool
}

func (h *switchingHosts) Next() (addr string, lapped bool) {
	lapped = h.tried
	h.tried = true
	return h.addr, lapped
}

func (h *switchingHosts) Connected() {
	h.addr = h.then
	h.tried = false
}

func TestSIGTERMHandsOverLeadershipAndKeepsSessions(t *testing.T) {
	ctx := bounded(t)
	leader, followers := startEnsemble(t, "")
	moved := make(chan struct{}, 1)
	hosts := &switchingHosts{addr: leader.clientAddr(t), then: followers[0].clientAddr(t)}
	dialer := func(ctx context.Context, addr string) (net.Conn, error) {
		if addr == hosts.then && len(moved) == 0 {
			moved <- struct{}{}
		}
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	c := dial(t, "", client.WithHostProvider(hosts), client.WithDialer(dialer))
	defer c.Close()
	_, err := c.Create(ctx, "/mine", nil, client.Ephemeral)
	require.NoError(t, err)
	session := c.SessionID()

	assert.Contains(t, leader.terminate(t), `reason="handed over"`)
	select {
	case <-moved: // so the next write cannot go to the old connection
	case <-ctx.Done():
	}
	stat, err := c.Set(ctx, "/mine", nil, tree.AnyVersion)
	require.NoError(t, err)
	assert.Equal(t, session, stat.EphemeralOwner)
}

// A process stopped by SIGSTOP closes no connection. With these settings, ZooKeeper would wait hours to
// replace it.
func TestLongTicksDoNotDelayReplacingASilentLeader(t *testing.T) {
	leader, followers := startEnsemble(t, "tickTime=3600000\ninitLimit=10\nsyncLimit=5")
	c := dial(t, followers[0].clientAddr(t))
	defer c.Close()
	require.NoError(t, leader.cmd.Process.Signal(syscall.SIGSTOP))
	followers[0].await(t, `msg="stopped following"`)
	_, err := c.Create(bounded(t), "/after", nil)
	assert.NoError(t, err)
}
