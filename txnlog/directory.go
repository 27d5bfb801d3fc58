package txnlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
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

// A fileKind is the part of a numbered file's name before the first hyphen.
type fileKind string

const (
	segmentFile    fileKind = "log"
	snapshotFile   fileKind = "snapshot"
	spareFile      fileKind = "spare"
	incompleteFile fileKind = "incomplete"
	markerFile     fileKind = "marker"
)

var fileKinds = []fileKind{segmentFile, snapshotFile, spareFile, incompleteFile, markerFile}

// holdsHistory reports whether files of this kind hold records or state.
func (k fileKind) holdsHistory() bool { return k == segmentFile || k == snapshotFile }

// A fileName is the parsed name of a numbered file.
type fileName struct {
	kind   fileKind
	zxid   Zxid // set only for a segment or a snapshot
	number uint64
}

func (n fileName) String() string {
	if n.kind.holdsHistory() {
		return fmt.Sprintf("%s-%016x-%d", n.kind, int64(n.zxid), n.number)
	}
	return fmt.Sprintf("%s-%d", n.kind, n.number)
}

// parseName parses the name of a numbered file. It accepts only the exact spelling that String produces, so
// that the log never takes over or removes an unrelated file.
func parseName(name string) (n fileName, ok bool) {
	kind, rest, _ := strings.Cut(name, "-")
	n.kind = fileKind(kind)
	if !slices.Contains(fileKinds, n.kind) {
		return n, false
	}
	if n.kind.holdsHistory() {
		var hex string
		hex, rest, _ = strings.Cut(rest, "-")
		zxid, _ := strconv.ParseUint(hex, 16, 63)
		n.zxid = Zxid(zxid)
	}
	n.number, _ = strconv.ParseUint(rest, 10, 64)
	return n, n.String() == name
}

// A directory is the location of one log: a file system and a path in it.
type directory struct {
	fs  FS
	dir string
}

func (d directory) join(name string) string { return filepath.Join(d.dir, name) }
func (d directory) path(n fileName) string  { return d.join(n.String()) }
func (d directory) sync() error             { return d.fs.SyncDir(d.dir) }

// open opens a file that must exist. A missing file is reported as damage.
func (d directory) open(path string) (File, error) {
	f, err := d.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingFile(path)
	}
	return f, err
}

// withFile opens a file that must exist, passes it to the given function, and closes the file.
func (d directory) withFile(path string, use func(File) error) error {
	f, err := d.open(path)
	if err != nil {
		return err
	}
	return closeAfter(f, use(f))
}

// closeAfter closes f. It returns err if that is not nil, and otherwise the error from closing.
func closeAfter(f File, err error) error {
	if closeErr := f.Close(); err == nil {
		return closeErr
	}
	return err
}
