// Plant checks the simulator: it builds it with one bug at a time laid over the
// product, and fails unless an invariant catches each, on a seed that passes without
// the bug. No file is changed. Run it from the root of the repository.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zooid/zooid/internal/sim"
)

func main() {
	seeds := flag.Uint64("seeds", 3000, "the most seeds to spend on one bug")
	only := flag.String("only", "", "plant only the bugs whose names contain this")
	flag.Parse()
	log.SetFlags(0)
	missed := 0
	for _, b := range bugs {
		if !strings.Contains(b.name, *only) {
			continue
		}
		if verdict, err := b.try(*seeds); err != nil {
			missed++
			fmt.Printf("MISSED  %s: %v\n", b.name, err)
		} else {
			fmt.Printf("caught  %s: %s\n", b.name, verdict)
		}
	}
	if missed > 0 {
		log.Fatalf("%d bugs were not caught", missed)
	}
}

// progress is the invariant that a run breaks by stalling or stopping.
const progress = "12"

var failure = regexp.MustCompile(`seed (\d+) at \S+: invariant (\d+): .*`)

func (b bug) try(seeds uint64) (verdict string, err error) {
	dir, err := os.MkdirTemp("", "plant")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	overlay, err := b.overlay(dir)
	if err != nil {
		return "", err
	}
	for from := uint64(0); from < seeds; {
		out, _ := exec.Command("go", "run", "-overlay", overlay, "./internal/sim/simulate",
			"-from", fmt.Sprint(from), "-seeds", fmt.Sprint(seeds-from)).CombinedOutput()
		m := failure.FindStringSubmatch(string(out))
		if m == nil {
			return "", errors.New(string(out))
		}
		seed, err := strconv.ParseUint(m[1], 10, 64)
		if err != nil {
			return "", err
		}
		if err := sim.Run(seed, nil).Err; err != nil {
			return "", fmt.Errorf("without the bug: %w", err)
		}
		if m[2] != progress || slices.Contains(stalling, b.name) {
			return m[0], nil
		}
		from = seed + 1
	}
	return "", errors.New("it only kept the ensemble from making progress")
}

// overlay writes the edited files into dir, and returns the file that maps to them.
func (b bug) overlay(dir string) (string, error) {
	replace := map[string]string{}
	for i, e := range b.edits {
		source, err := os.ReadFile(e.file)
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
