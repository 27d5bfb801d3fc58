package watch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRemovedWatchesLeaveNoState(t *testing.T) {
	for name, drop := range map[string]func(r *Registry[int], id int){
		"RemoveAll": (*Registry[int]).RemoveAll,
		"Detach and Sweep": func(r *Registry[int], id int) {
			r.Detach(id)
			require.True(t, r.Sweep(1))
			require.False(t, r.Sweep(1))
		},
		"Remove while listing": func(r *Registry[int], id int) {
			for path, mode := range r.Watches(id) {
				r.Remove(id, path, mode)
			}
		},
		"Trigger": func(r *Registry[int], id int) {
			r.Remove(id, "/a", Persistent|Recursive)
			r.Trigger(Deleted, "/a", func(int) bool { return true })
			r.Trigger(Created, "/b", func(int) bool { return false })
		},
	} {
		var r Registry[int]
		for id := range 3 {
			r.Add(id, "/a", Any)
			r.Add(id, "/b", Exists)
			r.Add(id, "/c", 0)
		}
		for id := range 3 {
			drop(&r, id)
		}
		require.Empty(t, r.paths, name)
		require.Empty(t, r.children, name)
		require.Empty(t, r.watchers, name)
		require.Empty(t, r.unswept, name)
		require.Zero(t, r.counts, name)
	}
}

func TestEventsDoNotRescanWatchesThatTheyCannotFire(t *testing.T) {
	var r Registry[int]
	for id := range 100 {
		r.Add(id, "/a", Data)
	}
	r.Add(100, "/a", Persistent)
	r.Add(101, "/a", Recursive)
	r.Add(102, "/a", Children)
	require.ElementsMatch(t, []int{100, 102}, r.Trigger(ChildrenChanged, "/a", func(int) bool { return true }))
	require.Len(t, r.paths["/a"].candidates(ChildrenChanged.fires()), 2)
	require.Len(t, r.paths["/a"].candidates(Recursive), 1)
}
