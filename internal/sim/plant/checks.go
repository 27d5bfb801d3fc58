package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A check is something that can catch a bug.
type check interface {
	// catch returns how the check failed on the buggy product. It is an error if it did not
	// fail, or if it fails on the sound product too.
	catch(buggy, sound *product, seeds uint64) (verdict string, err error)
}

// simulator is internal/sim. Unless stalls is set, for a bug that can do nothing worse than
// keep the ensemble from making progress, an invariant of safety must catch the bug.
type simulator struct{ stalls bool }

var simulatorFailure = regexp.MustCompile(`seed (\d+) at \S+: invariant (\d+): .*`)

func (s simulator) catch(buggy, sound *product, seeds uint64) (string, error) {
	return seededCheck{
		program:  program{pkg: "internal/sim/simulate"},
		args:     "-from=%d -seeds=%d",
		failure:  simulatorFailure,
		progress: "12",
		stalls:   s.stalls,
	}.catch(buggy, sound, seeds)
}

// explorer is the random explorer of internal/core. stalls means what it does for the simulator.
type explorer struct{ stalls bool }

var explorerFailure = regexp.MustCompile(`seed (\d+): invariant "([^"]+)": .*`)

func (e explorer) catch(buggy, sound *product, seeds uint64) (string, error) {
	return seededCheck{
		program:  program{pkg: "internal/core", tests: true},
		args:     "-test.run=^TestExplore$ -from=%d -seeds=%d",
		failure:  explorerFailure,
		progress: "progress",
		stalls:   e.stalls,
	}.catch(buggy, sound, seeds)
}

// A seededCheck runs seeds in order, until one breaks an invariant.
type seededCheck struct {
	program  program
	args     string         // a format for the first seed and the number of seeds
	failure  *regexp.Regexp // captures the seed and the invariant
	progress string         // the invariant that a run breaks by stalling or stopping
	stalls   bool
}

func (c seededCheck) run(p *product, from, count uint64) (output string, passed bool, err error) {
	return p.run(c.program, strings.Fields(fmt.Sprintf(c.args, from, count))...)
}

func (c seededCheck) catch(buggy, sound *product, seeds uint64) (string, error) {
	for from := uint64(0); from < seeds; {
		output, _, err := c.run(buggy, from, seeds-from)
		if err != nil {
			return "", err
		}
		match := c.failure.FindStringSubmatch(output)
		if match == nil {
			return "", fmt.Errorf("seeds %d to %d broke no invariant:\n%s", from, seeds-1, output)
		}
		seed, err := strconv.ParseUint(match[1], 10, 64)
		if err != nil {
			return "", err
		}
		if match[2] != c.progress || c.stalls {
			return match[0], mustPass(c.run(sound, seed, 1))
		}
		from = seed + 1
	}
	return "", errors.New("it only kept the ensemble from making progress")
}

// goTest is one test of a package.
type goTest struct {
	pkg  string // relative to the root of the repository
	name string
	// says is part of the failure that counts, so that a test which breaks for some other
	// reason catches nothing.
	says string
}

func (t goTest) run(p *product) (output string, passed bool, err error) {
	return p.run(program{pkg: t.pkg, tests: true}, "-test.run=^"+t.name+"$", "-test.timeout=2m")
}

func (t goTest) catch(buggy, sound *product, _ uint64) (string, error) {
	output, passed, err := t.run(buggy)
	if err != nil {
		return "", err
	}
	if passed || !strings.Contains(output, t.says) {
		return "", fmt.Errorf("%s did not fail with %q:\n%s", t.name, t.says, output)
	}
	return t.name + ": " + t.says, mustPass(t.run(sound))
}

// mustPass judges a run of the sound product.
func mustPass(output string, passed bool, err error) error {
	if err == nil && !passed {
		return fmt.Errorf("the check fails without the bug too:\n%s", output)
	}
	return err
}
