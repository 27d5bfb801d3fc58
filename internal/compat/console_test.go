package compat

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A console drives an interactive program by writing lines to its input and reading lines from its output.
type console struct {
	t      *testing.T
	in     io.Writer
	out    *os.File
	lines  *bufio.Scanner
	output []string // every line read so far
}

// startConsole starts a program. The program must exit when its input is closed.
func startConsole(t *testing.T, cmd *exec.Cmd) *console {
	t.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, writeEnd, err := os.Pipe()
	require.NoError(t, err)
	defer writeEnd.Close()
	cmd.Stdout, cmd.Stderr = writeEnd, writeEnd
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		out.Close()
		killer := time.AfterFunc(waitTimeout, func() { _ = cmd.Process.Kill() })
		defer killer.Stop()
		_ = cmd.Wait() // the tests check the program's output, and not its exit status
	})
	return &console{t: t, in: in, out: out, lines: bufio.NewScanner(out)}
}

func (c *console) send(line string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.in, line)
	require.NoError(c.t, err)
}

// await reads lines until one contains want.
func (c *console) await(want string) {
	c.t.Helper()
	require.NoError(c.t, c.out.SetReadDeadline(time.Now().Add(waitTimeout)))
	for c.lines.Scan() {
		c.output = append(c.output, c.lines.Text())
		if strings.Contains(c.lines.Text(), want) {
			return
		}
	}
	const shown = 40
	tail := strings.Join(c.output[max(0, len(c.output)-shown):], "\n")
	c.t.Fatalf("no line contains %q (read error: %v); the last lines are:\n%s", want, c.lines.Err(), tail)
}

func (c *console) sendAndAwait(line, want string) {
	c.t.Helper()
	c.send(line)
	c.await(want)
}

func (c *console) countInOutput(text string) int {
	return strings.Count(strings.Join(c.output, "\n"), text)
}
