// Plant tests that the project's checks can detect bugs. It enables one deliberate bug at a time in the product.
// Each bug names a check, which must fail with the bug and pass without it. The bugs are listed in bugs_*.go.
//
// Run plant from the root of the repository. It changes no source file.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	seedLimit  = flag.Uint64("seeds", 3000, "the maximum number of seeds to try for one bug")
	only       = flag.String("only", "", "try only the bugs whose names contain this text")
	update     = flag.Bool("update", false, "save the seeds that catch the bugs in "+seedsFile)
	overlayDir = flag.String("overlay", "", "write the overlay into this directory and exit, to run any test with a bug")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	if *overlayDir != "" {
		overlay, err := writeOverlay(*overlayDir, bugs)
		if err == nil {
			fmt.Printf("%s='NAME' go test -overlay %s PACKAGE\n", bugVariable, overlay)
		}
		return err
	}
	dir, err := os.MkdirTemp("", "plant")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	overlay, err := writeOverlay(dir, bugs)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(bugs), func(b bug) bool { return !strings.Contains(b.name, *only) })
	if len(chosen) == 0 {
		return fmt.Errorf("no bug's name contains %q", *only)
	}
	return tryAll(&product{dir: dir, overlay: overlay}, chosen)
}

// tryAll tries the chosen bugs in parallel, one for each core. With -update, it then saves their seeds.
func tryAll(p *product, chosen []bug) error {
	seeds, err := readSeeds()
	if err != nil {
		return err
	}
	verdicts := make([]*verdict, len(chosen))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, b := range chosen {
		workers.Go(func() (err error) {
			verdicts[i], err = try(p, b, seeds[b.name])
			return err
		})
	}
	if workers.Wait() != nil {
		err = errors.New("some bugs were not caught")
	}
	caught := 0
	for i, v := range verdicts {
		if v != nil {
			caught++
			seeds[chosen[i].name] = v.seed
		}
	}
	fmt.Printf("%d of %d bugs were caught\n", caught, len(chosen))
	if *update {
		return errors.Join(err, writeSeeds(seeds))
	}
	return err
}

// try runs a bug's check, and prints how the bug was caught or why it was missed.
func try(p *product, b bug, lastSeed uint64) (*verdict, error) {
	began := time.Now()
	v, err := b.check.catch(trial{product: p, bug: b.name, lastSeed: lastSeed, seedLimit: *seedLimit})
	if err != nil {
		fmt.Printf("MISSED  %s: %v\n", b.name, err)
		return nil, err
	}
	fmt.Printf("caught  %s (%.1fs): %s\n", b.name, time.Since(began).Seconds(), v.failure)
	return v, nil
}
