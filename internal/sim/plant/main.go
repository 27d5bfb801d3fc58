// Plant checks the checks: it lays one bug at a time over the product, and fails unless
// the check that the bug names catches it, and passes without it. No file is changed.
// Run it from the root of the repository.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A trial is a bug together with the check that must catch it.
type trial struct {
	check check
	bug   bug
}

// trials returns every trial. Those of the simulator come first, since they take longest.
func trials() []trial {
	var simulated []trial
	for _, b := range bugs {
		simulated = append(simulated, trial{simulator{stalls: slices.Contains(stalling, b.name)}, b})
	}
	return slices.Concat(simulated, protocolBugs)
}

func main() {
	seeds := flag.Uint64("seeds", 3000, "the most seeds to spend on one bug")
	only := flag.String("only", "", "plant only the bugs whose names contain this")
	flag.Parse()
	log.SetFlags(0)
	if err := runTrials(*only, *seeds); err != nil {
		log.Fatal(err)
	}
}

// runTrials runs one trial on each core at a time, since most of a build uses only one.
func runTrials(only string, seeds uint64) (err error) {
	dir, err := os.MkdirTemp("", "plant")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	sound := &product{dir: dir}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var planted int
	var missed atomic.Int32
	for _, t := range trials() {
		if !strings.Contains(t.bug.name, only) {
			continue
		}
		planted++
		workers.Go(func() error {
			began := time.Now()
			verdict, err := t.run(sound, seeds)
			if err != nil {
				missed.Add(1)
				fmt.Printf("MISSED  %s: %v\n", t.bug.name, err)
				return err
			}
			fmt.Printf("caught  %s (%.1fs): %s\n", t.bug.name, time.Since(began).Seconds(), verdict)
			return nil
		})
	}
	if planted == 0 {
		return fmt.Errorf("no bug's name contains %q", only)
	}
	if workers.Wait() != nil {
		return fmt.Errorf("%d of %d bugs were not caught", missed.Load(), planted)
	}
	return nil
}

func (t trial) run(sound *product, seeds uint64) (verdict string, err error) {
	dir, err := os.MkdirTemp(sound.dir, "bug")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	overlay, err := t.bug.overlay(dir)
	if err != nil {
		return "", err
	}
	return t.check.catch(&product{dir: dir, overlay: overlay}, sound, seeds)
}

// overlay writes the edited files into dir, and returns the file that maps to them.
func (b bug) overlay(dir string) (string, error) {
	replace := map[string]string{}
	for i, e := range b.edits {
		// A later edit of the same file builds on the earlier one.
		source, err := os.ReadFile(cmp.Or(replace[e.file], e.file))
		if err != nil {
			return "", err
		}
		if n := strings.Count(string(source), e.old); n != 1 {
			return "", fmt.Errorf("%s has %q %d times, and the bug needs it once", e.file, e.old, n)
		}
		replace[e.file] = filepath.Join(dir, fmt.Sprintf("%d.go", i))
		if err := os.WriteFile(replace[e.file], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, encoded, 0o600)
}
