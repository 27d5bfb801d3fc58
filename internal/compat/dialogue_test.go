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

// A dialogue is a program that takes lines and prints lines.
type dialogue struct {
	t     *testing.T
	in    io.Writer
	out   *os.File
	lines *bufio.Scanner
	heard []string
}

// converse starts a program that ends when its input does.
func converse(t *testing.T, cmd *exec.Cmd) *dialogue {
	t.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, theirs, err := os.Pipe()
	require.NoError(t, err)
	defer theirs.Close()
	cmd.Stdout, cmd.Stderr = theirs, theirs
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		out.Close()
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // what it printed has been judged
	})
	return &dialogue{t: t, in: in, out: out, lines: bufio.NewScanner(out)}
}

func (d *dialogue) say(line string) {
	d.t.Helper()
	_, err := fmt.Fprintln(d.in, line)
	require.NoError(d.t, err)
}

// await reads up to a line that holds want.
func (d *dialogue) await(want string) {
	d.t.Helper()
	require.NoError(d.t, d.out.SetReadDeadline(time.Now().Add(patience)))
	for d.lines.Scan() {
		if d.heard = append(d.heard, d.lines.Text()); strings.Contains(d.lines.Text(), want) {
			return
		}
	}
	const shown = 40
	d.t.Fatalf("no line holds %q (read error: %v); the last are:\n%s", want, d.lines.Err(), strings.Join(d.heard[max(0, len(d.heard)-shown):], "\n"))
}

func (d *dialogue) ask(line, want string) {
	d.t.Helper()
	d.say(line)
	d.await(want)
}

func (d *dialogue) timesHeard(text string) int {
	return strings.Count(strings.Join(d.heard, "\n"), text)
}
