package sim

import (
	"sort"
	"strings"

	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A change is one effect of a committed record, which watches may have to report.
type change struct {
	zxid int64
	kind watch.EventType
	path string
}

// fires reports whether the change triggers a watch with the given path and mode. It repeats the rules of package
// watch on purpose, because that package is under test.
func (c change) fires(path string, mode watch.Mode) bool {
	if mode == watch.Recursive {
		below := path == "/" || strings.HasPrefix(c.path, path+"/")
		return c.kind != watch.ChildrenChanged && (c.path == path || below)
	}
	if c.path != path {
		return false
	}
	switch mode {
	case watch.Data:
		return c.kind == watch.DataChanged || c.kind == watch.Deleted
	case watch.Exists:
		return c.kind == watch.Created
	case watch.Children:
		return c.kind == watch.ChildrenChanged || c.kind == watch.Deleted
	default:
		return true
	}
}

// A changeLog holds every committed change, in order.
type changeLog struct {
	all []change
	// byPath holds the changes of each znode, except ChildrenChanged, which does not change the znode's mzxid.
	byPath map[string][]change
}

func newChangeLog() changeLog {
	return changeLog{byPath: map[string][]change{"/": {{kind: watch.Created, path: "/"}}}}
}

func (l *changeLog) add(z int64, changes []tree.Change) {
	for i := range changes {
		c := change{zxid: z, kind: watch.EventType(changes[i].Kind), path: changes[i].Path}
		l.all = append(l.all, c)
		if c.kind != watch.ChildrenChanged {
			l.byPath[c.path] = append(l.byPath[c.path], c)
		}
	}
}

// nodeAt reports whether a znode existed as of z, and if so its mzxid.
func (l *changeLog) nodeAt(path string, z int64) (mzxid int64, exists bool) {
	history := l.byPath[path]
	count := countUpTo(history, z)
	if count == 0 || history[count-1].kind == watch.Deleted {
		return 0, false
	}
	return history[count-1].zxid, true
}

// countUpTo returns how many of the changes have a zxid of z or less.
func countUpTo(changes []change, z int64) int {
	return sort.Search(len(changes), func(i int) bool { return changes[i].zxid > z })
}
