package zoocfg

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/txnlog"
)

func (f *file) readStorage(cfg *embed.Config) {
	// dataLogDir is read without being taken, so that it is still reported as an ignored key.
	for _, key := range []string{"dataDir", "dataLogDir"} {
		if dir := f.values[key]; dir != "" {
			if err := datadir.RefuseZooKeeperData(txnlog.OS(), dir); err != nil {
				f.failf("%s: %w", key, err)
			}
		}
	}
	cfg.Dir = f.takeString("dataDir")
	if cfg.Dir == "" {
		f.failf("dataDir is not set")
	}
	// If the two directories have been swapped, the node would start with an empty tree.
	logDir := f.values["dataLogDir"]
	if cfg.Dir != "" && holdsZooidData(logDir) && !holdsZooidData(cfg.Dir) {
		f.failf("dataLogDir %q holds zooid's data, and dataDir %q does not: "+
			"zooid keeps everything in dataDir, so set that to the directory with the data", logDir, cfg.Dir)
	}
	cfg.SnapshotEvery = int(f.takeInt("snapCount", 0, 1, math.MaxInt32))
	cfg.EnforceQuotas = f.takeBool("enforceQuota", false)
}

// holdsZooidData reports whether dir holds a log or a snapshot of zooid.
func holdsZooidData(dir string) bool {
	names, _ := datadir.List(txnlog.OS(), dir) // RefuseZooKeeperData has already reported any error
	return slices.ContainsFunc(names, datadir.IsHistory)
}

// MyID returns the id in the file myid of dir, or 0 if there is no such file.
func MyID(dir string) (int, error) {
	id, err := readMyID(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err == nil && (id < 1 || id > math.MaxUint8) {
		return 0, fmt.Errorf("%q holds %d, and an id must be from 1 to 255", filepath.Join(dir, "myid"), id)
	}
	return id, err
}
