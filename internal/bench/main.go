// Command bench measures zooid beside etcd, hashicorp/raft and dragonboat, and
// prints a Markdown table. From the root of the repository:
//
//	go run -C internal/bench .
//
// README.md gives the method, and -h the flags.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/bench/harness"
)

// subject is the store that the others are compared with.
const subject = "zooid"

type comparison struct {
	options *harness.Options
	stores  harness.Names
	runs    int
	json    bool
	shared  []string // the flags that every adapter gets
}

func main() {
	log.SetFlags(0)
	if err := parseFlags().run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() *comparison {
	c := &comparison{options: harness.Flags(flag.CommandLine), stores: harness.Names{"etcd", "hcraft", "dragonboat", subject}}
	var shared []*flag.Flag
	flag.VisitAll(func(f *flag.Flag) { shared = append(shared, f) })
	flag.Var(&c.stores, "peers", "`list` of the stores to measure, by their folders under cmd")
	flag.IntVar(&c.runs, "runs", 1, "how often to run everything; the table gives medians")
	flag.BoolVar(&c.json, "json", false, "print every result as a line of JSON, in place of the table")
	flag.Parse()
	for _, f := range shared {
		c.shared = append(c.shared, "-"+f.Name, f.Value.String())
	}
	return c
}

func (c *comparison) run() (err error) {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: -h lists the flags", flag.Arg(0))
	}
	if c.runs < 1 {
		return errors.New("-runs must be positive")
	}
	if err := c.options.Check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	// The data goes here too, so that an interrupted adapter leaves none behind.
	work, err := os.MkdirTemp(c.options.Dir, "zooid-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	if err := c.build(ctx, work); err != nil {
		return err
	}
	results, err := c.measure(ctx, work)
	if !c.json {
		fmt.Print(table(c.stores, results))
	}
	return err
}

func (c *comparison) build(ctx context.Context, work string) error {
	log.Printf("building %v", c.stores)
	args := []string{"build", "-o", work}
	for _, store := range c.stores {
		args = append(args, "./cmd/"+store)
	}
	if _, err := output(ctx, "go", args); err != nil {
		return fmt.Errorf("building the adapters: %w", err)
	}
	return nil
}

// measure runs one process at a time. The stores take turns, so that drift in
// the machine hits them alike, and one that fails does not stop the rest.
func (c *comparison) measure(ctx context.Context, work string) (results []harness.Result, failed error) {
	for run := range c.runs {
		for _, turn := range turns(c.options) {
			for _, store := range c.stores {
				if ctx.Err() != nil {
					return results, context.Cause(ctx)
				}
				label := store + " " + strings.Join(turn, " ")
				log.Printf("run %d of %d: %s", run+1, c.runs, label)
				lines, err := output(ctx, filepath.Join(work, store), slices.Concat(c.shared, turn, []string{"-dir", work}))
				if c.json {
					fmt.Printf("%s", lines)
				}
				more, decodeErr := decode(lines)
				results = append(results, more...)
				if err := errors.Join(err, decodeErr); err != nil {
					failed = errors.Join(failed, fmt.Errorf("%s: %w", label, err))
				}
			}
		}
	}
	return results, failed
}

// turns splits the chosen work into parts that each need their own ensemble,
// and returns the flags that select each.
func turns(o *harness.Options) (all [][]string) {
	add := func(workloads harness.Names, flags ...string) {
		workloads = slices.DeleteFunc(workloads, func(w string) bool { return !o.Wants(w) })
		if len(workloads) > 0 {
			all = append(all, append([]string{"-workloads", workloads.String()}, flags...))
		}
	}
	for _, size := range o.Sizes {
		add(harness.Names{harness.Write, harness.Pipelined}, "-sizes", fmt.Sprint(size))
	}
	add(harness.Names{harness.Linear, harness.Local})
	for _, n := range o.Contenders {
		add(harness.Names{harness.Lock}, "-contenders", fmt.Sprint(n))
	}
	add(harness.Names{harness.Elect})
	add(harness.Names{harness.Heap})
	return all
}

func output(ctx context.Context, program string, args []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

func decode(lines []byte) (results []harness.Result, err error) {
	for line := range bytes.Lines(lines) {
		var r harness.Result
		if err := json.Unmarshal(line, &r); err != nil {
			return results, fmt.Errorf("reading the result %q: %w", line, err)
		}
		results = append(results, r)
	}
	return results, nil
}
