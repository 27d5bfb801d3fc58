//go:build unix

package upgrade

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	root           = "../../.."
	releasedCommit = "3b0f748"
)

// The commands are set once, before any test runs.
var oldZooid, newZooid ensemble.Command

func TestMain(m *testing.M) {
	log.SetFlags(0)
	if err := buildAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func buildAndRun(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "zooid-upgrade-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// -trimpath keeps the temporary path out of the build cache's keys, so that the next run can reuse this build.
	if err := os.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath"); err != nil {
		return err
	}
	released := filepath.Join(dir, "released")
	if err := unpackRelease(released); err != nil {
		return err
	}
	oldZooid, err = ensemble.BuildZooid(context.Background(), released, released)
	if err != nil {
		return err
	}
	newZooid, err = ensemble.BuildZooid(context.Background(), root, dir)
	if err != nil {
		return err
	}
	m.Run()
	return nil
}

func unpackRelease(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	archive := dir + ".tar"
	out, err := exec.Command("git", "-C", root, "archive", "--output", archive, releasedCommit).CombinedOutput()
	if err != nil {
		return fmt.Errorf("this test needs git, and commit %s in the history. "+
			"In a shallow clone, run `git fetch --unshallow`: %w\n%s",
			releasedCommit, err, out)
	}
	out, err = exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()
	if err != nil {
		return fmt.Errorf("unpacking commit %s: %w\n%s", releasedCommit, err, out)
	}
	return nil
}
