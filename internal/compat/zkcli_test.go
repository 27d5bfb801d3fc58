package compat

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

func zkCli(t *testing.T, addr string, jvmFlags ...string) *console {
	t.Helper()
	// This replaces the class path of Debian's zkCli.sh, which lacks two jars that TLS needs.
	const classPath = " -cp /usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar" +
		":/usr/share/java/netty-resolver.jar "
	cmd := exec.Command("/usr/share/zookeeper/bin/zkCli.sh",
		"-server", addr, "-timeout", fmt.Sprint(sessionTimeout.Milliseconds()))
	cmd.Env = append(os.Environ(), "CLIENT_JVMFLAGS="+shortLivedJVM+classPath+strings.Join(jvmFlags, " "))
	return startConsole(t, cmd)
}

func connectedZkCli(t *testing.T, addr string, jvmFlags ...string) *console {
	t.Helper()
	cli := zkCli(t, addr, jvmFlags...)
	cli.await("state:SyncConnected")
	return cli
}

func TestZkCliRunsItsCommands(t *testing.T) {
	e := start(t, ensemble.Config{Command: zooid, Size: 3, Settings: suiteSettings()})
	cli := connectedZkCli(t, e.Servers[0].Addr)

	cli.sendAndAwait("create /app first", "Created /app")
	cli.sendAndAwait("create -s /app/job-", "Created /app/job-0000000000")
	cli.sendAndAwait("create -c /app/box", "Created /app/box")
	cli.sendAndAwait("create -t 600000 /app/lease", "Created /app/lease")
	cli.sendAndAwait("ls /app", "[box, job-0000000000, lease]")
	cli.sendAndAwait("getAllChildrenNumber /app", "3")
	cli.sendAndAwait("get -w /app", "first")
	cli.sendAndAwait("set /app second", "type:NodeDataChanged path:/app")
	cli.sendAndAwait("stat /app", "dataVersion = 1")
	cli.sendAndAwait("set -v 0 /app third", "version No is not valid")
	cli.sendAndAwait("delete /app", "Node not empty")
	cli.send("addWatch -m PERSISTENT_RECURSIVE /app")
	cli.sendAndAwait("delete /app/box", "type:NodeDeleted path:/app/box")
	cli.send("setquota -n 10 /app")
	cli.sendAndAwait("listquota /app", "Output stat for /app count=3,bytes=6")
	cli.sendAndAwait("config", "server.3=127.0.0.1:")
	cli.send("deleteall /app")
	cli.sendAndAwait("get /app", "Node does not exist")
}

func TestZkCliSurvivesAFailover(t *testing.T) {
	const writes, beforeKill = 1500, 20
	f := startFailover(t)
	stayer, mover := connectedZkCli(t, f.stayAddr), connectedZkCli(t, f.moveAddr)
	stayer.sendAndAwait("create -e /stayer", "Created /stayer")
	mover.sendAndAwait("create -e /mover", "Created /mover")
	mover.sendAndAwait("create /config first", "Created /config")
	mover.sendAndAwait("get -w /config", "first")
	names := []string{"stayer", "mover", "config"}

	var script []string
	for i := range writes {
		script = append(script, fmt.Sprintf("create /n%d", i))
	}
	stayer.send(strings.Join(script, "\n"))
	for i := range writes {
		if i == beforeKill {
			f.killLeader()
		}
		stayer.await(fmt.Sprintf("Created /n%d", i))
		names = append(names, fmt.Sprintf("n%d", i))
	}
	mover.await("state:Disconnected")
	mover.await("state:SyncConnected")
	f.awaitSessionTimeout()

	f.requireChildren("/", names...)
	stayer.sendAndAwait("set -s /config second", "dataVersion = 1")
	mover.await("type:NodeDataChanged path:/config")
	assert.Zero(t, stayer.countInOutput("Disconnected"))
}
