package main

import (
	"bufio"
	"context"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// asProgram is an environment variable that makes the test binary run main instead of the tests.
const asProgram = "ZOOID_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// reserveAddress returns a loopback address that is free to listen on. It keeps an accepted connection open on the
// port, so that the system assigns the port to nobody else during the test. Otherwise the port could be taken while its
// node is down.
func reserveAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { dialled.Close() })
	accepted, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { accepted.Close() })
	return listener.Addr().String()
}

// An ensemble holds the settings that stay the same when its processes are restarted.
type ensemble struct {
	peers, dirs []string
	secret      string
}

func newEnsemble(t *testing.T, secret string) ensemble {
	e := ensemble{secret: secret}
	for range 3 {
		e.peers = append(e.peers, reserveAddress(t))
		e.dirs = append(e.dirs, t.TempDir())
	}
	return e
}

func (e ensemble) command(t *testing.T, id int) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // ends a process that hangs
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self,
		"-id", strconv.Itoa(id), "-dir", e.dirs[id-1], "-peers", strings.Join(e.peers, ","), "-pause", "0")
	// Make a data race end the process at once. Otherwise killing the process would hide the race.
	cmd.Env = append(os.Environ(), asProgram+"=1", "ZOOID_SECRET="+e.secret, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return cmd
}

// busyAfter is the number of writes after which a process counts as busy.
const busyAfter = 25

type process struct {
	cmd   *exec.Cmd
	busy  chan struct{} // closed after busyAfter writes
	ended chan struct{} // closed when the process has exited

	// These fields may be read once ended is closed.
	found, wrote []string
	err          error
}

// startAll starts every node, and returns once all of them are busy writing.
func (e ensemble) startAll(t *testing.T) (all []*process) {
	for i := range e.peers {
		all = append(all, start(t, e.command(t, i+1)))
	}
	for i, p := range all {
		select {
		case <-p.busy:
		case <-p.ended:
			t.Fatalf("node %d ended after %d writes: %v", i+1, len(p.wrote), p.err)
		}
	}
	return all
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	p := &process{cmd: cmd, busy: make(chan struct{}), ended: make(chan struct{})}
	t.Cleanup(func() { <-p.ended })
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			verb, name, _ := strings.Cut(lines.Text(), " ")
			switch verb {
			case "found":
				p.found = append(p.found, name)
			case "wrote":
				p.wrote = append(p.wrote, name)
				if len(p.wrote) == busyAfter {
					close(p.busy)
				}
			}
		}
		p.err = cmd.Wait()
	}()
	return p
}

func killAll(t *testing.T, all []*process) {
	for _, p := range all {
		require.NoError(t, p.cmd.Process.Kill())
	}
	for _, p := range all {
		<-p.ended
	}
}
