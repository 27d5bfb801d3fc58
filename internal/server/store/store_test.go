package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// owner is the session that makes every write.
const owner = 7

// A fixture is a store whose tree the test changes directly, without records.
type fixture struct {
	*Store
	t *testing.T
}

func newFixture(t *testing.T, limits WatchLimits) fixture { return fixture{New(limits, nil), t} }

func (f fixture) write(op tree.Op) {
	f.Update(func(u *Update) {
		u.Machine.Zxid++
		_, err := u.Machine.Tree.Apply(&tree.Txn{Zxid: u.Machine.Zxid, Session: owner, Caller: superuser}, &op)
		require.NoError(f.t, err)
		u.fire(u.Machine.Tree.Changes())
	})
}

func (f fixture) create(path string, mode tree.Mode) {
	f.write(tree.Op{Kind: tree.Create, Path: path, Mode: mode, ACL: acl.Open()})
}

// createChildren creates /p with the given number of ephemeral children, and returns their names in sorted order.
func (f fixture) createChildren(count int) (names []string) {
	f.create("/p", tree.Persistent)
	for i := range count {
		names = append(names, fmt.Sprintf("%05d", i))
		f.create("/p/"+names[i], tree.Ephemeral)
	}
	return names
}

func (f fixture) read(client *Client, req backend.Request) *backend.Call {
	c := &backend.Call{Request: req}
	f.Update(func(u *Update) { u.ReadAndWatch(client, c) })
	return c
}

func (f fixture) addWatch(client *Client, w backend.Watcher, path string) error {
	req := request(zkops.OpAddWatch, path)
	req.Mode = watch.Persistent
	req.Watcher = w
	return f.read(client, req).Err
}

func request(opcode zkops.Opcode, path string) backend.Request {
	return backend.Request{Opcode: opcode, Op: tree.Op{Path: path}}
}

// A recorder is a watcher that keeps its events.
type recorder struct{ events []backend.Event }

func (r *recorder) Notify(e *backend.Event) { r.events = append(r.events, *e) }

func (r *recorder) kinds() (kinds []backend.EventKind) {
	for _, event := range r.events {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}
