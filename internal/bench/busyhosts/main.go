// Command busyhosts runs three processes, each of which embeds a node and keeps every core busy with work of its
// own. It fails if writes stop for long, or if there is an election, a lost session or a lost lock. From the root of
// the repository:
//
//	go run -C internal/bench ./busyhosts
//
// ../README.md describes the method, and -h lists the flags.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	hosts = 3
	// maxPause is the longest time without a completed write that passes.
	maxPause = 5 * time.Second
)

// settings are the same for every host. A host gets them as the first line of its standard input.
type settings struct {
	Peers   map[int]string
	Dir     string
	PerCore int
	Loaded  []int
	Length  time.Duration
}

func main() {
	log.SetFlags(0)
	s := settings{Peers: map[int]string{}}
	loaded := harness.Counts{1, 2, 3}
	flag.IntVar(&s.PerCore, "percore", 10, "busy goroutines for each core, in each loaded host")
	flag.Var(&loaded, "loaded", "`list` of the hosts that get busy goroutines")
	flag.DurationVar(&s.Length, "for", 10*time.Minute, "length of the run")
	flag.StringVar(&s.Dir, "dir", "", rig.DirUsage)
	id := flag.Int("host", 0, "run as the host with this id; the command starts itself that way")
	flag.Parse()
	s.Loaded = loaded

	var err error
	if *id != 0 {
		err = runHost(*id)
	} else {
		err = run(s)
	}
	if err != nil {
		log.Fatal("busyhosts: ", err)
	}
}

// A child is a running host. The parent and the host take turns, a line of JSON each: the settings, that the host is
// ready, that the run begins, and the host's result. The host exits when its input ends.
type child struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *json.Decoder
}

func startChild(ctx context.Context, id int) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.CommandContext(ctx, self, "-host", fmt.Sprint(id))}
	c.cmd.Stderr = os.Stderr
	if c.input, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.output = json.NewDecoder(bufio.NewReader(output))
	return c, c.cmd.Start()
}

// exchange sends a request to every host, and then returns their answers.
func exchange[Request, Answer any](children []*child, request Request) ([]Answer, error) {
	for _, c := range children {
		if err := json.NewEncoder(c.input).Encode(request); err != nil {
			return nil, err
		}
	}
	answers := make([]Answer, len(children))
	for i, c := range children {
		if err := c.output.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("host %d: %w", i+1, err)
		}
	}
	return answers, nil
}

func run(s settings) (err error) {
	if s.Dir, err = os.MkdirTemp(s.Dir, "zooid-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.Dir)) }()
	ports, err := ensemble.FreePorts(hosts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.Length+time.Minute)
	var children []*child
	defer func() {
		cancel()
		for _, c := range children {
			_ = c.cmd.Wait() // it has just been killed
		}
	}()
	for i, port := range ports {
		s.Peers[i+1] = fmt.Sprint("127.0.0.1:", port)
		c, err := startChild(ctx, i+1)
		if err != nil {
			return err
		}
		children = append(children, c)
	}
	if _, err := exchange[settings, struct{}](children, s); err != nil {
		return err
	}
	results, err := exchange[struct{}, result](children, struct{}{})
	if err != nil {
		return err
	}
	return report(results)
}

func report(results []result) error {
	head := []string{"Host", "Role", "Writes", "Longest pause", "Elections", "Suspensions", "Lock lost", "Error"}
	var rows [][]string
	for i, r := range results {
		rows = append(rows, []string{
			fmt.Sprint(i + 1), r.Role, fmt.Sprint(r.Writes), r.LongestPause.Round(time.Millisecond).String(),
			fmt.Sprint(r.Elections), fmt.Sprint(r.Suspensions), fmt.Sprint(r.LockLost), r.Error,
		})
	}
	fmt.Print(rig.Table(head, rows))
	if slices.ContainsFunc(results, result.failed) {
		return errors.New("the ensemble was disturbed")
	}
	return nil
}
