// Plant checks the simulator: it builds it with one bug at a time laid over the
// product, and fails unless an invariant catches each. No file is changed. Run it
// from the root of the repository.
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
	"strings"
)

func main() {
	seeds := flag.Int("seeds", 3000, "the most seeds to spend on one bug")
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

func (b bug) try(seeds int) (verdict string, err error) {
	dir, err := os.MkdirTemp("", "plant")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := b.overlay(dir)
	if err != nil {
		return "", err
	}
	out, _ := exec.Command("go", "run", "-overlay", overlay, "./internal/sim/simulate", "-seeds", fmt.Sprint(seeds)).CombinedOutput()
	if m := regexp.MustCompile(`(seed \d+) at \S+: (invariant \d+)`).FindSubmatch(out); m != nil {
		return fmt.Sprintf("%s, %s", m[2], m[1]), nil
	}
	return "", errors.New(string(out))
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
