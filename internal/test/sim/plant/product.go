package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// noBug is the value of bugVariable that enables none of the bugs.
const noBug = ""

// A product is the repository's code with all the bugs planted. It builds each program once.
type product struct {
	dir     string   // holds the built programs
	overlay string   // the path for go's -overlay flag
	builds  sync.Map // maps each program to a function that builds it once
}

// A program is a package's command or its test binary.
type program struct {
	pkg   string // relative to the root of the repository
	tests bool
}

// run runs a program in its package's directory, with one bug enabled. An error means that the program could
// not be built or started. Callers must not mistake that for a check that has caught the bug.
func (p *product) run(prog program, bug string, args ...string) (output string, passed bool, err error) {
	path := filepath.Join(p.dir, fmt.Sprintf("%s-%t.exe", strings.ReplaceAll(prog.pkg, "/", "-"), prog.tests))
	build, _ := p.builds.LoadOrStore(prog, sync.OnceValue(func() error { return p.build(prog, path) }))
	if err := build.(func() error)(); err != nil {
		return "", false, err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = prog.pkg
	cmd.Env = append(cmd.Environ(), bugVariable+"="+bug)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return "", false, err
	}
	return string(out), cmd.ProcessState.Success(), nil
}

func (p *product) build(prog program, path string) error {
	verb := []string{"build"}
	if prog.tests {
		verb = []string{"test", "-c", "-vet=off"}
	}
	// Building takes much of the total time, so leave out the symbol table and the debug information.
	flags := []string{"-buildvcs=false", "-ldflags=-s -w", "-overlay=" + p.overlay, "-o", path, "./" + prog.pkg}
	out, err := exec.Command("go", slices.Concat(verb, flags)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building %s: %w\n%s", prog.pkg, err, out)
	}
	return nil
}
