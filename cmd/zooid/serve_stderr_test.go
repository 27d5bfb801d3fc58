//go:build unix

package main

import (
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// brokenPipe returns the writing end of a pipe that is either "full" or "closed".
func brokenPipe(t *testing.T, how string) *os.File {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	if how == "closed" {
		require.NoError(t, r.Close())
		return w
	}
	fd := int(w.Fd())
	require.NoError(t, syscall.SetNonblock(fd, true))
	for err == nil {
		_, err = syscall.Write(fd, []byte{0})
	}
	require.ErrorIs(t, err, syscall.EAGAIN)
	require.NoError(t, syscall.SetNonblock(fd, false))
	return w
}

func serveWithStderr(t *testing.T, zooCfg string, stderr *os.File) *exec.Cmd {
	cmd := exec.CommandContext(bounded(t), self(t), "serve", "zoo.cfg")
	cmd.Dir = newHome(t, map[string]string{"zoo.cfg": zooCfg})
	cmd.Env = commandEnv()
	cmd.Stderr = stderr
	require.NoError(t, cmd.Start())
	return cmd
}

func TestServerServesAndExitsWhateverBecomesOfStderr(t *testing.T) {
	for _, how := range []string{"full", "closed"} {
		t.Run(how+" pipe", func(t *testing.T) {
			t.Parallel()
			addr := holdPort(t)
			_, port, err := net.SplitHostPort(addr)
			require.NoError(t, err)
			cmd := serveWithStderr(t, standalone+"initLimit=5\nclientPort="+port, brokenPipe(t, how))
			require.Eventually(t, func() bool {
				conn, err := net.Dial("tcp", addr)
				return err == nil && conn.Close() == nil
			}, time.Minute, 10*time.Millisecond)

			c := dial(t, addr)
			_, err = c.Create(bounded(t), "/a", nil)
			require.NoError(t, err)
			require.NoError(t, c.Close())
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(t, cmd.Wait())
		})
		t.Run(how+" pipe and a fault", func(t *testing.T) {
			t.Parallel()
			cmd := serveWithStderr(t, "dataDir=", brokenPipe(t, how))
			require.EqualError(t, cmd.Wait(), "exit status 1")
		})
	}
}
