// Package zkimport turns Apache ZooKeeper's files into the data directory of a new ensemble.
//
// It recovers the tree as ZooKeeper would, from the newest whole snapshot and the logs after
// it, but refuses where ZooKeeper would go on with writes missing or a digest that differs.
// It only reads the source, and holds the whole tree in memory, twice at the end.
package zkimport

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zooid/zooid/internal/datadir/newdir"
	"github.com/zooid/zooid/internal/server/state"
)

// Options say what to import, and where to.
type Options struct {
	DataDir string // ZooKeeper's dataDir, or the version-2 inside it
	LogDir  string // likewise its dataLogDir, if it has one

	NewDir      string
	ID          int
	EpochMargin uint32

	// Progress, unless nil, is told how much of the files has been read. The total
	// grows if a snapshot has to be passed over.
	Progress func(done, total int64)
}

// A Report says what an import found and did.
type Report struct {
	Snapshot          string // the path of the one that was used
	LastZxid          int64
	DigestVerified    bool
	Znodes            int
	DroppedSessions   int
	DroppedEphemerals int
	Epoch             uint32
	Warnings          []string
}

func (r *Report) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Import makes o.NewDir, whole or not at all.
func Import(ctx context.Context, o Options) (*Report, error) {
	for _, source := range []string{o.DataDir, cmp.Or(o.LogDir, o.DataDir)} {
		if newdir.Inside(o.NewDir, versionDir(source)) {
			return nil, fmt.Errorf("%q is inside ZooKeeper's directory %q, which is never written to: name one outside it", o.NewDir, versionDir(source))
		}
	}
	if err := newdir.Check(o.NewDir); err != nil {
		return nil, err
	}
	promised, err := promisedEpoch(versionDir(o.DataDir))
	if err != nil {
		return nil, err
	}
	m := state.New()
	var report *Report
	if m.Tree, report, err = recoverTree(ctx, o); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	lastEpoch := max(promised, uint32(report.LastZxid>>32))
	if report.Epoch, err = newdir.Make(o.NewDir, m, newdir.Options{ID: o.ID, LastEpoch: lastEpoch, Margin: o.EpochMargin}); err != nil {
		return nil, err
	}
	return report, nil
}
