package main

import (
	"bufio"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

const changed = "changed"

func (t *trial) changeAll(name func(int) string) {
	t.inMultis(t.admin, t.size, bulkSteps, func(i int) client.Op {
		return client.SetOp(name(i), []byte(changed), tree.AnyVersion)
	})
}

// watchByClient yields the path and the data of each znode that a recursive watch reports.
func (t *trial) watchByClient(yield func(path, data string) bool) {
	for event, err := range t.user.Watch(t.ctx, root, client.Recursive) {
		t.check(err)
		if !yield(event.Path, string(event.Data)) {
			return
		}
		for _, n := range event.Descendants {
			if !yield(n.Path, string(n.Data)) {
				return
			}
		}
	}
}

func (t *trial) watchByCommand(yield func(path, data string) bool) {
	cmd := t.command("watch", "--recursive", root)
	output, err := cmd.StdoutPipe()
	t.check(err)
	t.check(cmd.Start())
	defer func() {
		_ = cmd.Process.Kill() // the command never ends by itself
		_ = cmd.Wait()         // this only reports the kill
	}()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), " /") // the event's type comes first
		path, data, found := strings.Cut(rest, "  ")
		if found && !yield("/"+path, strings.Trim(data, `"`)) {
			return
		}
	}
}

func recursiveWatch(t *trial) {
	t.populate(nested)
	watch := t.watchByClient
	if t.via == command {
		watch = t.watchByCommand
	}
	next, stop := iter.Pull2(watch)
	defer stop()
	seeAll := func(wantChanged bool) {
		for seen := make(map[string]bool, t.size); len(seen) < t.size; {
			path, data, ok := next()
			expect(t, "the watch is still open", ok, true)
			if path != root && (data == changed) == wantChanged {
				seen[path] = true
			}
		}
	}
	t.time("first state", "znode", t.size, func() { seeAll(false) })
	t.time("set and event", "znode", t.size, func() {
		sides := []func(){func() { t.changeAll(nested) }, func() { seeAll(true) }}
		t.parallel(len(sides), func(i int) { sides[i]() })
	})
}

func manyWatches(t *trial) {
	t.populate(flat)
	var fired atomic.Int64
	c := t.connect(t.leader, client.WithWatcher(func(e client.Event) {
		if e.Type == client.NodeDataChanged {
			fired.Add(1)
		}
	}))
	defer c.Close()
	watches := func() int { return t.running[t.leader].Status().Watches }
	set := func() {
		pipeline(t, t.size, window, func(i int) *client.Pending[client.Presence] {
			return c.ExistsAsync(t.ctx, flat(i), client.DefaultWatch)
		}, ignore)
		expect(t, "the watches", watches(), t.size)
	}
	t.time("set", "watch", t.size, set)
	t.time("fire, with the write", "watch", t.size, func() {
		t.changeAll(flat)
		t.await(func() bool { return fired.Load() >= int64(t.size) })
	})
	set()
	t.time("drop, by a close", "watch", t.size, func() {
		t.check(c.Close())
		t.await(func() bool { return watches() == 0 })
	})
	expect(t, "the events", fired.Load(), int64(t.size))
}

// latencyUnderLoad has each caller set a znode of its own on the leader, and wait for
// the event on a follower.
func latencyUnderLoad(t *trial) {
	const callers = 32
	t.populate(flat)
	watcher := t.connect(t.follower)
	defer watcher.Close()
	before := t.newestSnapshot()
	rounds := t.scaled(1000)
	writes, events := make([]time.Duration, callers*rounds), make([]time.Duration, callers*rounds)
	t.parallel(callers, func(caller int) {
		next, stop := iter.Pull2(watcher.Watch(t.ctx, flat(caller)))
		defer stop()
		_, err, _ := next() // the initial state
		t.check(err)
		for i := caller * rounds; i < (caller+1)*rounds; i++ {
			value := strconv.Itoa(i)
			began := time.Now()
			_, err := t.user.Set(t.ctx, flat(caller), []byte(value), tree.AnyVersion)
			t.check(err)
			writes[i] = time.Since(began)
			event, err, _ := next()
			t.check(err)
			events[i] = time.Since(began)
			expect(t, "the event's data", string(event.Data), value)
		}
	})
	label := "with"
	if t.snapshotEvery == never {
		label = "without"
		expect(t, "the newest snapshot", t.newestSnapshot(), before)
	} else {
		t.await(func() bool { return t.newestSnapshot() != before })
	}
	report := func(what string, latencies []time.Duration) {
		slices.Sort(latencies)
		t.reportTime(fmt.Sprintf("p99 of a %s, %s", what, label), what, 1, latencies[len(latencies)*99/100])
		t.reportTime(fmt.Sprintf("slowest %s, %s", what, label), what, 1, latencies[len(latencies)-1])
	}
	report("write", writes)
	report("watch", events)
}
