package zab_test

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

const (
	blockSize = 4 << 10
	// headerField is an offset that lies inside the header of any kind of file.
	headerField = 10
)

// files returns the paths of a node's files of one kind, oldest first.
func (e *ensemble) files(n *node, prefix string) (paths []string) {
	e.Helper()
	names, err := n.disk.List("data")
	require.NoError(e, err)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			paths = append(paths, "data/"+name)
		}
	}
	return paths
}

func (e *ensemble) content(n *node, path string) []byte {
	e.Helper()
	file, err := n.disk.Open(path)
	require.NoError(e, err)
	defer file.Close()
	size, err := file.Filled()
	require.NoError(e, err)
	data := make([]byte, size)
	_, err = file.ReadAt(data, 0)
	require.NoError(e, err)
	return data
}

func (e *ensemble) flipBit(n *node, path string, offset int) {
	e.Helper()
	file, err := n.disk.Open(path)
	require.NoError(e, err)
	defer file.Close()
	b := []byte{0}
	_, err = file.ReadAt(b, int64(offset))
	require.NoError(e, err)
	_, err = file.WriteAt([]byte{b[0] ^ 1}, int64(offset))
	require.NoError(e, err)
	require.NoError(e, file.Sync())
}

// findRecord returns the first place in a node's log that holds text. The path is empty if none does.
func (e *ensemble) findRecord(n *node, text string) (path string, offset int) {
	e.Helper()
	for _, path := range e.files(n, "log-") {
		offset := bytes.Index(e.content(n, path), []byte(text))
		if offset >= 0 {
			return path, offset
		}
	}
	return "", 0
}

// corruptRecord flips a bit in the first record that holds text. The node may be running.
func (e *ensemble) corruptRecord(n *node, text string) {
	e.Helper()
	path, offset := e.findRecord(n, text)
	require.NotEmpty(e, path, "the log of node %d does not hold %q", n.id, text)
	e.flipBit(n, path, offset)
}

func (e *ensemble) corruptSnapshots(n *node, paths ...string) {
	e.Helper()
	require.NotEmpty(e, paths)
	for _, path := range paths {
		e.flipBit(n, path, len(e.content(n, path))/2)
	}
}

// fillDisks leaves every node with two snapshots and two segments, the second of which
// holds "entry 24". It returns the entries.
func (e *ensemble) fillDisks() []string {
	e.Helper()
	entries := numbered(27)
	e.commit(e.leader(), entries[:23]...)
	for id := range e.peers {
		e.crash(e.nodes[id]) // a restart begins a new segment
		e.start(id)
		e.settle()
	}
	e.commit(e.leader(), entries[23:]...)
	e.settle()
	for _, n := range e.nodes {
		require.Len(e, e.files(n, "snapshot-"), 2)
		require.Len(e, e.files(n, "log-"), 2)
	}
	return entries
}

// corruptions has a function for each kind of damage that needs a repair. They assume the files that fillDisks
// leaves.
var corruptions = map[string]func(e *ensemble, n *node){
	"a record":            func(e *ensemble, n *node) { e.corruptRecord(n, "entry 24") },
	"the older snapshot":  func(e *ensemble, n *node) { e.corruptSnapshots(n, e.files(n, "snapshot-")[0]) },
	"the newest snapshot": func(e *ensemble, n *node) { e.corruptSnapshots(n, e.files(n, "snapshot-")[1]) },
	"all snapshots":       func(e *ensemble, n *node) { e.corruptSnapshots(n, e.files(n, "snapshot-")...) },
	"both copies of a segment's header": func(e *ensemble, n *node) {
		path, _ := e.findRecord(n, "entry 24")
		e.flipBit(n, path, headerField)
		e.flipBit(n, path, blockSize+headerField)
	},
	"one copy of a segment's header": func(e *ensemble, n *node) {
		path, _ := e.findRecord(n, "entry 24")
		e.flipBit(n, path, headerField)
	},
}

// awaitScrub lets enough time pass for every node to read all of its files again.
func (e *ensemble) awaitScrub() {
	pause := cmp.Or(time.Duration(e.scrubPause)*core.TickInterval, 5*time.Minute)
	time.Sleep(pause + 30*time.Second)
	e.settle()
}

// wantUndamaged checks that a start after a power cut would find no damage in any file, and returns the node's disk
// id.
func (e *ensemble) wantUndamaged(n *node) (diskID uint64) {
	e.Helper()
	log, err := txnlog.Open("data", txnlog.Options{FS: n.disk.AfterCrash(nil)})
	require.NoError(e, err, "node %d", n.id)
	defer log.Close()
	for finished := false; !finished; {
		finished, err = log.Scrub(1 << 20)
		require.NoError(e, err)
	}
	require.Zero(e, log.Damage(), "node %d", n.id)
	return log.Recovered().DiskID
}

// wantRepaired checks that a running node has no damage left, and has kept its disk id and its vote.
func (e *ensemble) wantRepaired(n *node, diskID uint64) {
	e.Helper()
	require.NoError(e, n.Err())
	require.False(e, n.Status().Damaged, "node %d is still damaged", n.id)
	require.True(e, n.Status().Voter)
	require.Equal(e, diskID, e.wantUndamaged(n), "node %d has a new disk id", n.id)
}
