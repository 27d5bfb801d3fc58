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

func (f *file) storage(cfg *embed.Config) {
	// dataLogDir is not taken: it stays among the ignored keys.
	for _, key := range []string{"dataDir", "dataLogDir"} {
		if dir := f.values[key]; dir != "" {
			if err := datadir.RefuseZooKeeperData(txnlog.OS(), dir); err != nil {
				f.failf("%s: %w", key, err)
			}
		}
	}
	if cfg.Dir = f.text("dataDir"); cfg.Dir == "" {
		f.failf("dataDir is not set")
	}
	// Swapped, the two would start a node on an empty tree.
	if logDir := f.values["dataLogDir"]; cfg.Dir != "" && holdsOurHistory(logDir) && !holdsOurHistory(cfg.Dir) {
		f.failf("dataLogDir %q holds zooid's data, and dataDir %q does not: zooid keeps everything in dataDir, so name it there", logDir, cfg.Dir)
	}
	cfg.SnapshotEvery = int(f.number("snapCount", 0, 1, math.MaxInt32))
	cfg.EnforceQuotas = f.flag("enforceQuota", false)
}

func holdsOurHistory(dir string) bool {
	names, _ := datadir.List(txnlog.OS(), dir) // RefuseZooKeeperData has reported it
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
