package txnlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	lockName           = "lock"
	metaName           = "meta"
	newMetaName        = "meta.new"
	notesName          = "notes"
	quarantineMetaName = "meta.quarantine"
	quarantineDirName  = "quarantine"
)

type fileKind string

const (
	segmentFile    fileKind = "log"
	snapshotFile   fileKind = "snapshot"
	spareFile      fileKind = "spare"
	incompleteFile fileKind = "incomplete"
	markerFile     fileKind = "marker"
)

// holdsHistory reports whether losing such a file can lose anything.
func (k fileKind) holdsHistory() bool { return k == segmentFile || k == snapshotFile }

// A fileName is the name of a numbered file, taken apart.
type fileName struct {
	kind   fileKind
	zxid   Zxid // only if the kind holds history
	number uint64
}

func (n fileName) String() string {
	if n.kind.holdsHistory() {
		return fmt.Sprintf("%s-%016x-%d", n.kind, int64(n.zxid), n.number)
	}
	return fmt.Sprintf("%s-%d", n.kind, n.number)
}

// parseName accepts only a name that is spelt exactly as we would spell it.
func parseName(name string) (n fileName, ok bool) {
	kind, rest, _ := strings.Cut(name, "-")
	switch n.kind = fileKind(kind); n.kind {
	case segmentFile, snapshotFile:
		var hex string
		hex, rest, _ = strings.Cut(rest, "-")
		zxid, _ := strconv.ParseUint(hex, 16, 63)
		n.zxid = Zxid(zxid)
	case spareFile, incompleteFile, markerFile:
	default:
		return n, false
	}
	n.number, _ = strconv.ParseUint(rest, 10, 64)
	return n, n.String() == name
}

// A directory is the place of one log.
type directory struct {
	fs  FS
	dir string
}

func (d directory) join(name string) string { return filepath.Join(d.dir, name) }
func (d directory) path(n fileName) string  { return d.join(n.String()) }
func (d directory) sync() error             { return d.fs.SyncDir(d.dir) }

// open opens a file that has to be there.
func (d directory) open(path string) (File, error) {
	f, err := d.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingFile(path)
	}
	return f, err
}

// with calls use on a file that has to be there, and closes it.
func (d directory) with(path string, use func(File) error) error {
	f, err := d.open(path)
	if err != nil {
		return err
	}
	return closeAfter(f, use(f))
}

// closeAfter closes f, and returns err if there is one.
func closeAfter(f File, err error) error {
	if closeErr := f.Close(); err == nil {
		return closeErr
	}
	return err
}
