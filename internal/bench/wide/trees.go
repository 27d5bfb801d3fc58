package main

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/tree"
)

const (
	root      = "/wide"
	bulkSteps = 1000 // the number of steps in each multi that prepares a tree
)

// flat returns the path of the ith znode in a tree where all znodes are children of root.
func flat(i int) string { return root + "/" + strconv.Itoa(i) }

// nested returns the path of the ith znode in a tree where each znode has ten children. Parents come before their
// children.
func nested(i int) string {
	return root + "/" + strings.Join(strings.Split(strconv.Itoa(i+1), ""), "/")
}

func (t *trial) createRoot() {
	_, err := t.admin.Create(t.ctx, root, nil)
	t.check(err)
}

// inMultis applies n steps, in multis of up to perMulti steps.
func (t *trial) inMultis(c *client.Client, n, perMulti int, step func(i int) client.Op) {
	applied := 0
	pipeline(t, (n+perMulti-1)/perMulti, max(2, 16*bulkSteps/perMulti), func(batch int) *client.Pending[[]tree.Result] {
		steps := make([]client.Op, min(perMulti, n-batch*perMulti))
		for i := range steps {
			steps[i] = step(batch*perMulti + i)
		}
		return c.MultiAsync(t.ctx, steps...)
	}, func(results []tree.Result) { applied += len(results) })
	expect(t, "the steps applied", applied, n)
}

// populate creates root, and as many znodes below it as the trial's size.
func (t *trial) populate(name func(int) string) {
	t.createRoot()
	value := bytes.Repeat([]byte{'v'}, valueSize)
	t.inMultis(t.admin, t.size, bulkSteps, func(i int) client.Op { return client.CreateOp(name(i), value) })
	t.awaitApplied()
}

func children(t *trial) {
	t.populate(flat)
	const listings = 3
	t.time("list", "child", listings*t.size, func() {
		for range listings {
			if t.via == command {
				expect(t, "the lines", bytes.Count(t.zooid(nil, "ls", root), []byte{'\n'}), t.size)
				continue
			}
			names, _, err := t.user.Children(t.ctx, root)
			t.check(err)
			expect(t, "the children", len(names), t.size)
		}
	})
}

func deleteAll(t *trial) {
	try := func(shape string, name func(int) string) {
		before := t.znodes()
		t.populate(name)
		t.time(shape, "znode", t.size, func() {
			if t.via == command {
				t.zooid(nil, "rm", "--recursive", root)
				return
			}
			t.check(t.user.DeleteAll(t.ctx, root))
		})
		expect(t, "the znodes left", t.znodes(), before)
	}
	try("flat", flat)
	try("nested", nested)
}

func manyZnodes(t *trial) {
	empty := liveHeap()
	t.time("create", "znode", t.size, func() { t.populate(nested) })
	t.report("heap", "B/znode", (liveHeap()-empty)/float64(t.size))
	t.reportTime("CPU of a collection", "znode", t.size, cpuOf(runtime.GC))

	want := t.znodes()
	t.check(t.user.Close())
	t.check(t.stopNode(t.leader))
	t.admin, t.user = nil, nil // they would keep the old tree alive
	debug.FreeOSMemory()
	t.time("restart", "znode", t.size, func() { t.rejoin(t.leader, want) })
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second one empties sync.Pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// cpuOf returns the CPU time that the whole process uses while f runs.
func cpuOf(f func()) time.Duration {
	before := harness.CPUTime()
	f()
	return harness.CPUTime() - before
}
