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

func zkCli(t *testing.T, addr string, jvmFlags ...string) *dialogue {
	t.Helper()
	// This replaces the class path of Debian's zkCli.sh, which lacks two jars that TLS needs.
	const classPath = " -cp /usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar "
	cmd := exec.Command("/usr/share/zookeeper/bin/zkCli.sh", "-server", addr, "-timeout", fmt.Sprint(sessionTimeout.Milliseconds()))
	cmd.Env = append(os.Environ(), "CLIENT_JVMFLAGS="+briefJVM+classPath+strings.Join(jvmFlags, " "))
	return converse(t, cmd)
}

func connectedZkCli(t *testing.T, addr string, jvmFlags ...string) *dialogue {
	t.Helper()
	cli := zkCli(t, addr, jvmFlags...)
	cli.await("state:SyncConnected")
	return cli
}

func TestZkCliRunsItsCommands(t *testing.T) {
	cli := connectedZkCli(t, start(t, ensemble.Config{Command: zooid, Size: 3, Settings: suiteSettings()}).Servers[0].Addr)

	cli.ask("create /app first", "Created /app")
	cli.ask("create -s /app/job-", "Created /app/job-0000000000")
	cli.ask("create -c /app/box", "Created /app/box")
	cli.ask("create -t 600000 /app/lease", "Created /app/lease")
	cli.ask("ls /app", "[box, job-0000000000, lease]")
	cli.ask("getAllChildrenNumber /app", "3")
	cli.ask("get -w /app", "first")
	cli.ask("set /app second", "type:NodeDataChanged path:/app")
	cli.ask("stat /app", "dataVersion = 1")
	cli.ask("set -v 0 /app third", "version No is not valid")
	cli.ask("delete /app", "Node not empty")
	cli.say("addWatch -m PERSISTENT_RECURSIVE /app")
	cli.ask("delete /app/box", "type:NodeDeleted path:/app/box")
	cli.say("setquota -n 10 /app")
	cli.ask("listquota /app", "Output stat for /app count=3,bytes=6")
	cli.ask("config", "server.3=127.0.0.1:")
	cli.say("deleteall /app")
	cli.ask("get /app", "Node does not exist")
}

func TestZkCliOutlivesTheLeader(t *testing.T) {
	const writes, beforeKill = 1500, 20
	f := startFailover(t)
	stayer, mover := connectedZkCli(t, f.stayAddr), connectedZkCli(t, f.moveAddr)
	stayer.ask("create -e /stayer", "Created /stayer")
	mover.ask("create -e /mover", "Created /mover")
	mover.ask("create /config first", "Created /config")
	mover.ask("get -w /config", "first")
	names := []string{"stayer", "mover", "config"}

	var script []string
	for i := range writes {
		script = append(script, fmt.Sprintf("create /n%d", i))
	}
	stayer.say(strings.Join(script, "\n"))
	for i := range writes {
		if i == beforeKill {
			f.killLeader()
		}
		stayer.await(fmt.Sprintf("Created /n%d", i))
		names = append(names, fmt.Sprintf("n%d", i))
	}
	mover.await("state:Disconnected")
	mover.await("state:SyncConnected")
	f.outlastTimeout()

	f.requireChildren("/", names...)
	stayer.ask("set -s /config second", "dataVersion = 1")
	mover.await("type:NodeDataChanged path:/config")
	assert.Zero(t, stayer.timesHeard("Disconnected"))
}
