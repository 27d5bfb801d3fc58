package txnlog

import (
	"fmt"
	"path/filepath"
)

// singleFileLog checks the name of path, and returns an empty Log through which that one file can be read.
func singleFileLog(path string, kind fileKind) (*Log, fileName, error) {
	name, ok := parseName(filepath.Base(path))
	if !ok || name.kind != kind {
		return nil, name, fmt.Errorf("txnlog: %q must have its original name, %s-ZXID-N, which is needed to verify it",
			path, kind)
	}
	return &Log{directory: directory{readOnlyFS{}, filepath.Dir(path)}}, name, nil
}

// OpenSnapshotFile opens one snapshot file on the real file system, and returns its zxid. It takes no lock.
func OpenSnapshotFile(path string) (*SnapshotReader, Zxid, error) {
	l, name, err := singleFileLog(path, snapshotFile)
	if err != nil {
		return nil, 0, err
	}
	r, err := l.readSnapshot(&snapshot{sharedFile: sharedFile{path: path, readers: 1}, zxid: name.zxid})
	return r, name.zxid, wrap(err)
}

// ReadSegmentFile calls visit with each batch of one segment file on the real file system. It takes no lock.
// The records are valid until visit returns.
//
// The end of a segment is recorded outside its file, in meta or in the next segment. ReadSegmentFile
// therefore also visits records that have been truncated, reports an unfinished write as damage, and does
// not notice if whole batches are missing at the end.
func ReadSegmentFile(path string, visit func([]Record) error) error {
	l, name, err := singleFileLog(path, segmentFile)
	if err != nil {
		return err
	}
	return l.withFile(path, func(f File) error {
		s, err := readStandaloneSegment(f, path, name)
		if err != nil {
			return err
		}
		c := s.scan(f)
		for {
			records, err := c.next()
			if asDamage(err) != nil {
				_, hasLater, searchErr := c.findLaterHeader(s.size)
				atEnd := !hasLater && !c.torn()
				if searchErr != nil || atEnd {
					return searchErr
				}
			}
			if err != nil {
				return err
			}
			if err := visit(records); err != nil {
				return err
			}
		}
	})
}
