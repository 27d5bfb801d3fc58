package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A check is something that can catch a bug.
type check interface {
	// catch returns how the check failed with the bug. It is an error if it did not fail, or
	// if it fails without the bug too.
	catch(trial) (*verdict, error)
}

// A trial is one attempt to catch a bug.
type trial struct {
	*product
	bug       string
	lastSeed  uint64 // the one to try first
	seedLimit uint64
}

type verdict struct {
	failure string
	seed    uint64 // 0 for a check without seeds
}

var (
	// simulator is internal/test/sim.
	simulator = seededCheck{
		program:  program{pkg: "internal/test/sim/simulate"},
		args:     "-from=%d -seeds=%d",
		failure:  regexp.MustCompile(`seed (\d+) at \S+: (?:invariant (\d+)|panic): .*`),
		progress: "12",
	}
	// explorer is the random explorer of internal/zab/core.
	explorer = seededCheck{
		program:  program{pkg: "internal/zab/core", tests: true},
		args:     "-test.run=^TestExplore$ -from=%d -seeds=%d",
		failure:  regexp.MustCompile(`seed (\d+): invariant "([^"]+)": .*`),
		progress: "progress",
	}
)

// A seededCheck runs seeds until one breaks an invariant of safety.
type seededCheck struct {
	program  program
	args     string         // a format for the first seed and the number of seeds
	failure  *regexp.Regexp // captures the seed and the invariant, which is empty for a panic
	progress string         // the invariant that a run breaks by stalling or stopping
	wanted   string         // if not empty, the only invariant that counts
}

// by returns a check in which only the given invariant counts.
func (c seededCheck) by(invariant string) seededCheck {
	c.wanted = invariant
	return c
}

// stalls returns the check for a bug that can do nothing worse than prevent progress.
func (c seededCheck) stalls() seededCheck { return c.by(c.progress) }

func (c seededCheck) counts(invariant string) bool {
	if c.wanted != "" {
		return invariant == c.wanted
	}
	return invariant != "" && invariant != c.progress
}

func (c seededCheck) run(p *product, bug string, from, count uint64) (output string, passed bool, err error) {
	return p.run(c.program, bug, strings.Fields(fmt.Sprintf(c.args, from, count))...)
}

func (c seededCheck) catch(t trial) (*verdict, error) {
	v, err := c.search(t, t.lastSeed, t.lastSeed+1)
	if v == nil && err == nil {
		v, err = c.search(t, 0, t.seedLimit)
	}
	if err != nil {
		return nil, err
	}
	if v == nil {
		return nil, fmt.Errorf("none of %d seeds broke an invariant that counts", t.seedLimit)
	}
	return v, mustPass(c.run(t.product, noBug, v.seed, 1))
}

// search returns nil if no seed in [from, end) catches the bug.
func (c seededCheck) search(t trial, from, end uint64) (*verdict, error) {
	for from < end {
		output, _, err := c.run(t.product, t.bug, from, end-from)
		if err != nil {
			return nil, err
		}
		match := c.failure.FindStringSubmatch(output)
		if match == nil {
			break
		}
		seed, err := strconv.ParseUint(match[1], 10, 64)
		if err != nil {
			return nil, err
		}
		if c.counts(match[2]) {
			return &verdict{failure: match[0], seed: seed}, nil
		}
		from = seed + 1
	}
	return nil, nil
}

// goTest is one test of a package.
type goTest struct {
	pkg  string // relative to the root of the repository
	name string
	// says is part of the failure that counts, so that a test which breaks for some other
	// reason catches nothing.
	says string
}

func (g goTest) run(p *product, bug string) (output string, passed bool, err error) {
	return p.run(program{pkg: g.pkg, tests: true}, bug, "-test.run=^"+g.name+"$", "-test.timeout=1m")
}

func (g goTest) catch(t trial) (*verdict, error) {
	output, passed, err := g.run(t.product, t.bug)
	if err != nil {
		return nil, err
	}
	if passed || !strings.Contains(output, g.says) {
		return nil, fmt.Errorf("%s did not fail with %q:\n%s", g.name, g.says, output)
	}
	return &verdict{failure: g.name + ": " + g.says}, mustPass(g.run(t.product, noBug))
}

// mustPass judges a run without the bug.
func mustPass(output string, passed bool, err error) error {
	if err == nil && !passed {
		return fmt.Errorf("the check fails without the bug too:\n%s", output)
	}
	return err
}
