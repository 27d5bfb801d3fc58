package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

const (
	window    = 1024 // calls in flight
	valueSize = 100
)

func randomValue(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.Read(value) // it never fails
	return value
}

// repeats returns how many calls to make, if each does t.size units of work and they should add up to about the
// given total. The count is capped. A trial of the zooid command makes only a few calls, because each starts a
// process.
func (t *trial) repeats(work int) int {
	const byCommand, byClient = 10, 100_000
	if t.via == command {
		return t.scaled(byCommand)
	}
	return max(1, min(t.scaled(work)/t.size, t.scaled(byClient)))
}

// setAndGet times the given number of sets of a znode, and then as many gets. It divides each time by units, which
// is the amount of work in all the sets together, and reports it as the time per unit.
func (t *trial) setAndGet(path string, value []byte, calls int, unit string, units int) {
	t.time("set", unit, units, func() {
		if t.via == command {
			for range calls {
				t.zooid(value, "set", path, "--file", "-")
			}
			return
		}
		pipeline(t, calls, window, func(int) *client.Pending[tree.Stat] {
			return t.user.SetAsync(t.ctx, path, value, tree.AnyVersion)
		}, ignore)
	})
	t.expectVersion(path, calls)
	verify := func(got []byte) { expect(t, "the value is the one set", bytes.Equal(got, value), true) }
	t.time("get", unit, units, func() {
		if t.via == command {
			for range calls {
				verify(t.zooid(nil, "get", path))
			}
			return
		}
		pipeline(t, calls, window, func(int) *client.Pending[client.Node] {
			return t.user.GetAsync(t.ctx, path)
		}, func(n client.Node) { verify(n.Data) })
	})
}

func (t *trial) expectVersion(path string, want int) {
	_, stat, err := t.admin.Get(t.ctx, path, client.Linearizable)
	t.check(err)
	expect(t, "the version", int(stat.Version), want)
}

func plainCalls(t *trial) {
	t.createRoot()
	t.setAndGet(root, randomValue(valueSize), t.size, "call", t.size)
}

func callsWithACL(t *trial) {
	plainCalls(t)
	anonymous, err := t.running[t.leader].Connect(t.ctx)
	t.check(err)
	_, _, err = anonymous.Get(t.ctx, root)
	expect(t, "an unauthenticated client is refused", errors.Is(err, client.ErrNoAuth), true)
}

func values(t *trial) {
	t.createRoot()
	calls := t.repeats(200_000_000)
	t.setAndGet(root, randomValue(t.size), calls, "B", calls*t.size)
}

func deepPaths(t *trial) {
	path := strings.Repeat("/name", t.size)
	t.time("create with parents", "name", t.size, func() {
		if t.via == command {
			t.zooid(nil, "create", "--parents", path)
			return
		}
		_, err := t.user.Create(t.ctx, path, nil, client.Parents)
		t.check(err)
	})
	calls := t.repeats(10_000_000)
	t.setAndGet(path, randomValue(valueSize), calls, "name", calls*t.size)
}

func sequential(t *trial) {
	const prefix = root + "/job-"
	t.createRoot()
	created := 0
	verify := func(path string) {
		expect(t, "the path", path, fmt.Sprintf("%s%010d", prefix, created))
		created++
	}
	t.time("create", "call", t.size, func() {
		if t.via == command {
			for range t.size {
				verify(strings.TrimSpace(string(t.zooid(nil, "create", "--sequential", prefix))))
			}
			return
		}
		pipeline(t, t.size, window, func(int) *client.Pending[string] {
			return t.user.CreateAsync(t.ctx, prefix, nil, client.Sequential)
		}, verify)
	})
}

func multi(t *trial) {
	t.populate(flat)
	value, calls := randomValue(valueSize), t.repeats(500_000)
	t.time("set", "step", calls*t.size, func() {
		t.inMultis(t.user, calls*t.size, t.size, func(i int) client.Op {
			return client.SetOp(flat(i%t.size), value, tree.AnyVersion)
		})
	})
	t.expectVersion(flat(t.size-1), calls)
}
