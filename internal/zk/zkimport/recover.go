package zkimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zooid/zooid/tree"
)

type recovery struct {
	ctx             context.Context
	snapshots, logs []file
	report          Report
	passedOver      []error // why each newer snapshot could not be used

	progress    func(done, total int64)
	done, total int64
}

func recoverTree(ctx context.Context, o Options) (*tree.DataTree, *Report, error) {
	r := &recovery{ctx: ctx, progress: o.Progress}
	if err := r.findFiles(o); err != nil {
		return nil, nil, err
	}
	db, err := r.loadSnapshot()
	if err == nil {
		err = r.replayLogs(db)
	}
	if err != nil {
		return nil, nil, errors.Join(append(r.passedOver, err)...)
	}
	t, err := db.convert(&r.report)
	if err != nil {
		return nil, nil, fmt.Errorf("%q and the logs after it: %w", r.report.Snapshot, err)
	}
	return t, &r.report, nil
}

func (r *recovery) findFiles(o Options) (err error) {
	snapshotDir, logDir := versionDir(o.DataDir), versionDir(cmp.Or(o.LogDir, o.DataDir))
	if r.snapshots, err = list(snapshotDir, "snapshot"); err != nil {
		return err
	}
	if r.logs, err = list(logDir, "log"); err != nil {
		return err
	}
	switch {
	case len(r.snapshots) == 0:
		return fmt.Errorf("%q holds no snapshot of ZooKeeper's", snapshotDir)
	case len(r.logs) == 0 && o.LogDir == "":
		return fmt.Errorf("%q holds no log, so the latest writes may be elsewhere: name ZooKeeper's dataLogDir with --log-dir, "+
			"or this same directory if there really are no logs", logDir)
	case len(r.logs) == 0:
		r.report.warnf("%q holds no log: only what is in the snapshot was imported", logDir)
	}
	return nil
}

// loadSnapshot reads the newest one that is whole.
func (r *recovery) loadSnapshot() (db *database, err error) {
	for _, f := range slices.Backward(r.snapshots) {
		r.total = r.done + f.size
		for _, log := range logsAfter(r.logs, f.zxid) {
			r.total += log.size
		}
		err = r.read(f, func(in io.Reader) (err error) {
			db, err = readSnapshot(f, in)
			return err
		})
		if err == nil {
			r.report.Snapshot = f.path
			return db, nil
		}
		if r.ctx.Err() != nil {
			return nil, r.ctx.Err()
		}
		r.passedOver = append(r.passedOver, err)
		r.report.warnf("%v; an older snapshot and the logs took its place", err)
	}
	return nil, errors.New("no snapshot is whole")
}

// replayLogs brings db up to date, and checks that nothing is missing.
func (r *recovery) replayLogs(db *database) error {
	lastRead := r.report.Snapshot
	for _, f := range logsAfter(r.logs, db.base) {
		err := r.read(f, func(in io.Reader) error {
			torn, err := readLog(in, db.replay)
			if torn {
				r.report.warnf("%q ends in a half-written entry, which was left out as ZooKeeper would", f.path)
			}
			return err
		})
		if err != nil {
			return err
		}
		lastRead = f.path
	}
	if reach := max(db.reach, r.snapshots[len(r.snapshots)-1].zxid); db.last < reach {
		return fmt.Errorf("the end of the log is missing: %q takes it to zxid %#x, but a snapshot has seen %#x", lastRead, db.last, reach)
	}
	r.report.LastZxid = db.last
	if db.expected.version != digestVersion {
		r.report.warnf("ZooKeeper left no digest of its last state, so only the files' checksums were verified")
		return nil
	}
	if sum := db.digestSum(); sum != db.expected.sum {
		return fmt.Errorf("%q and the logs up to %q give a tree with the digest %d, but ZooKeeper recorded %d: try another member's directory",
			r.report.Snapshot, lastRead, sum, db.expected.sum)
	}
	r.report.DigestVerified = true
	return nil
}

// read gives f to use, and names it in any error.
func (r *recovery) read(f file, use func(io.Reader) error) error {
	in, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := use(meteredReader{in, r}); err != nil {
		return fmt.Errorf("%q: %w", f.path, err)
	}
	return nil
}

// A meteredReader reports a recovery's progress, and ends with its context.
type meteredReader struct {
	in io.Reader
	*recovery
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.in.Read(p)
	m.done += int64(n)
	if m.progress != nil {
		m.progress(m.done, m.total)
	}
	return n, cmp.Or(m.ctx.Err(), err)
}
