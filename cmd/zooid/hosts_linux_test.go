package main

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A host is a network namespace.
type host struct {
	*testing.T
	name string
}

// newHost skips the test where namespaces cannot be made, or cannot filter packets.
func newHost(t *testing.T) host {
	h := host{t, "zooid-" + rand.Text()}
	if out, err := exec.Command("ip", "netns", "add", h.name).CombinedOutput(); err != nil {
		t.Skipf("a network namespace requires root and iproute2: %v: %s", err, out)
	}
	t.Cleanup(func() { require.NoError(t, exec.Command("ip", "netns", "delete", h.name).Run()) })
	if out, err := h.run("nft", "list", "ruleset"); err != nil {
		t.Skipf("a partition requires root and nftables: %v: %s", err, out)
	}
	return h
}

func (h host) command(args ...string) []string {
	return append([]string{"ip", "netns", "exec", h.name}, args...)
}

func (h host) run(args ...string) (string, error) {
	args = h.command(args...)
	cmd := exec.CommandContext(bounded(h.T), args[0], args[1:]...)
	cmd.Env = commandEnv()
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (h host) must(args ...string) string {
	out, err := h.run(args...)
	require.NoError(h, err, "%v: %s", args, out)
	return out
}

func (h host) ip(args string) { h.must(strings.Fields("ip " + args)...) }

// newHosts returns hosts 192.0.2.1 and so on, on a bridge that nothing else can reach.
func newHosts(t *testing.T, count int) []host {
	hub := newHost(t)
	hub.ip("link add hub up type bridge")
	hosts := make([]host, count)
	for i := range hosts {
		h := newHost(t)
		hub.ip(fmt.Sprintf("link add port%d up master hub type veth peer name eth0 netns %s", i, h.name))
		h.ip(fmt.Sprintf("address add 192.0.2.%d/24 dev eth0", i+1))
		h.ip("link set eth0 up")
		h.ip("link set lo up")
		hosts[i] = h
	}
	return hosts
}

const dropAllButLoopback = `table inet partition {
	chain in { type filter hook input priority 0; iifname "eth0" drop; }
	chain out { type filter hook output priority 0; oifname "eth0" drop; }
}`

func TestThreeHostsWithASecretSurviveAPartition(t *testing.T) {
	hosts := newHosts(t, 3)
	secret := rand.Text()
	zooid := self(t)
	zooCfg := "dataDir=data\nzooid.secretFile=secret\nclientPort=2181\n"
	for id := 1; id <= 3; id++ {
		zooCfg += fmt.Sprintf("server.%d=192.0.2.%d:2888:3888\n", id, id)
	}
	var servers []*server
	for i, h := range hosts {
		home := newHome(t, map[string]string{"zoo.cfg": zooCfg, "secret": secret, "data/myid": strconv.Itoa(i + 1)})
		servers = append(servers, startCommand(t, home, h.command(zooid, "serve", "zoo.cfg")))
	}
	leader := 0
	for i, s := range servers {
		s.clientAddr(t)
		if _, role := s.await(t, "msg=leading", "msg=following"); role == "msg=leading" {
			leader = i
		}
	}
	cutOff, other := hosts[leader], hosts[(leader+1)%3]
	other.must(zooid, "create", "--server", fmt.Sprintf("192.0.2.%d:2181", leader+1), "/before")

	cutOff.must("nft", dropAllButLoopback)
	out, err := cutOff.run(zooid, "create", "--timeout", "1s", "/minority")
	require.Error(t, err, out)
	other.must(zooid, "create", "/majority")

	cutOff.must("nft", "delete table inet partition")
	cutOff.must(zooid, "create", "--timeout", "30s", "/healed")
	for _, h := range hosts {
		require.Equal(t, []string{"before", "healed", "majority", "zookeeper"}, strings.Fields(h.must(zooid, "ls", "/")))
	}
	for _, s := range servers {
		s.terminate(t)
	}
}
