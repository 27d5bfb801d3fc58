// Package rig has helpers for the programs that measure server processes. It builds zooid, reads the metrics of a
// running server, and formats tables.
package rig

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

// Root is the repository's directory, relative to internal/bench.
const Root = "../.."

// DirUsage is the usage text of the -dir flag, whose value is the first argument of [Run].
const DirUsage = "parent of the data directories, on a real disk (default: the temporary directory)"

// Run builds zooid in a new directory under parent, calls f, and removes the directory.
// An interrupt cancels f's context.
func Run(parent string, f func(ctx context.Context, zooid ensemble.Command, work string) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	work, err := os.MkdirTemp(parent, "zooid-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	zooid, err := ensemble.BuildZooid(ctx, Root, work)
	if err != nil {
		return err
	}
	return f(ctx, zooid, work)
}
