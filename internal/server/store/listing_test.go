package store

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func multiRead(reads ...backend.Read) backend.Request {
	return backend.Request{Opcode: zkops.OpMultiRead, Extras: &backend.Extras{Reads: reads}}
}

func TestListingsSeeTheStateOfTheirTurnAndOnlyLongOnesAreDeferred(t *testing.T) {
	for _, count := range []int{3, minLongListing} {
		f, client := newFixture(t, WatchLimits{}), &Client{SessionID: owner}
		names := f.createChildren(count)
		f.create("/other", tree.Ephemeral)
		children := f.read(client, request(zkops.OpGetChildren2, "/p"))
		number := f.read(client, request(zkops.OpGetAllChildrenNumber, "/p"))
		ephemerals := f.read(client, request(zkops.OpGetEphemerals, "/p/"))
		multi := f.read(client, multiRead(
			backend.Read{Opcode: zkops.OpGetChildren, Path: "/p"},
			backend.Read{Opcode: zkops.OpGetData, Path: "/p/later"},
			backend.Read{Opcode: zkops.OpGetData, Path: "/p/" + names[0]},
		))
		var watcher recorder
		f.read(client, backend.Request{
			Opcode: zkops.OpAddWatch, Op: tree.Op{Path: "/p"}, Mode: watch.Recursive, WantCurrent: true, Watcher: &watcher,
		})

		f.write(tree.Op{Kind: tree.Delete, Path: "/p/" + names[0]})
		f.create("/p/later", tree.Ephemeral)
		f.create("/p/last", tree.Ephemeral)
		f.write(tree.Op{Kind: tree.SetACL, Path: "/p", ACL: acl.List{{Scheme: acl.IP, ID: "10.0.0.1", Perms: acl.Read}}})
		for _, c := range []*backend.Call{children, number, ephemerals, multi} {
			require.Equal(t, count == minLongListing, c.Deferred != nil, c.Opcode)
			c.Deferred.Finish()
			require.NoError(t, c.Err)
		}

		var paths, walked []string
		for _, name := range names {
			paths = append(paths, "/p/"+name)
		}
		for node := range watcher.events[0].Descendants {
			walked = append(walked, node.Path)
		}
		require.Equal(t, names, children.Children)
		require.EqualValues(t, count, children.Stat.NumChildren)
		require.EqualValues(t, count, number.Stat.NumChildren)
		require.Equal(t, paths, ephemerals.Children)
		require.Equal(t, names, multi.Answers[0].Children)
		require.ErrorIs(t, multi.Answers[1].Err, tree.ErrNoNode)
		require.NoError(t, multi.Answers[2].Err)
		require.Equal(t, paths, walked)
		require.Len(t, watcher.events, 4, "the current state, and each later change")
	}
}

func TestListingThatMustSkipManyDeletedEphemeralsIsLong(t *testing.T) {
	f := newFixture(t, WatchLimits{})
	f.createChildren(2 * minLongListing)
	f.create("/p/kept", tree.Persistent)
	f.Update(func(u *Update) {
		u.Machine.Zxid++
		u.Machine.Tree.DeleteEphemerals(&tree.Txn{Zxid: u.Machine.Zxid, Session: owner, Quiet: true})
	})
	require.Nil(t, f.read(new(Client), request(zkops.OpGetChildren, "/")).Deferred)
	children := f.read(new(Client), request(zkops.OpGetChildren, "/p"))
	number := f.read(new(Client), request(zkops.OpGetAllChildrenNumber, "/p"))

	f.ReclaimZnodes()
	for _, c := range []*backend.Call{children, number} {
		require.NotNil(t, c.Deferred)
		c.Deferred.Finish()
		require.EqualValues(t, 1, c.Stat.NumChildren)
	}
	require.Equal(t, []string{"kept"}, children.Children)
}

func TestLongListingSetsItsWatchOnlyIfItMayRead(t *testing.T) {
	f := newFixture(t, WatchLimits{})
	f.createChildren(minLongListing)
	f.write(tree.Op{Kind: tree.SetACL, Path: "/p", ACL: acl.List{{Scheme: acl.IP, ID: "10.0.0.1", Perms: acl.Read}}})
	req := request(zkops.OpGetChildren, "/p")
	req.Watcher = new(recorder)

	require.ErrorIs(t, f.read(new(Client), req).Err, tree.ErrNoAuth)
	require.Zero(t, f.Counts().Watches)
	require.NotNil(t, f.read(&Client{Caller: superuser}, req).Deferred)
	require.Equal(t, 1, f.Counts().Watches)
}

func TestMultiReadWithManyStepsIsDeferredAndStillBounded(t *testing.T) {
	f := newFixture(t, WatchLimits{})
	f.write(tree.Op{Kind: tree.Create, Path: "/large", Data: make([]byte, 1<<20), ACL: acl.Open()})
	steps := slices.Repeat([]backend.Read{{Opcode: zkops.OpGetData, Path: "/large"}}, minLongListing/stepWeight)
	c := f.read(new(Client), multiRead(steps...))
	require.NotNil(t, c.Deferred)
	c.Deferred.Finish()
	require.ErrorIs(t, c.Err, backend.ErrTooLarge)
	require.Empty(t, c.Answers)
}

func TestFrozenTreeIsSharedUntilTheNextWriteAndFreedAfterItsListings(t *testing.T) {
	f := newFixture(t, WatchLimits{})
	f.createChildren(minLongListing)
	frozen := func() (view *tree.View) {
		f.View(func(v *View) { view = v.FrozenTree() })
		return view
	}
	first := frozen()
	require.Same(t, first, frozen())
	f.create("/q", tree.Persistent)
	require.NotSame(t, first, frozen())

	c := f.read(new(Client), request(zkops.OpGetChildren, "/p"))
	c.Deferred.Finish()
	runtime.GC()
	require.Nil(t, f.content.freezer.latest.Value())
	require.Len(t, c.Children, minLongListing)
}
