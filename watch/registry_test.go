package watch_test

import (
	"fmt"
	"maps"
	"math"
	pathpkg "path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/watch"
)

var (
	everyMode  = []watch.Mode{watch.Data, watch.Exists, watch.Children, watch.Persistent, watch.Recursive}
	everyEvent = []watch.EventType{watch.Created, watch.Deleted, watch.DataChanged, watch.ChildrenChanged}
)

func anyone(string) bool { return true }

// fires is ZooKeeper's trigger table.
func fires(mode watch.Mode, watched string, event watch.EventType, path string) bool {
	switch mode {
	case watch.Children:
		return path == watched && (event == watch.Deleted || event == watch.ChildrenChanged)
	case watch.Persistent:
		return path == watched
	case watch.Recursive:
		return event != watch.ChildrenChanged && (path == watched || watched == "/" || strings.HasPrefix(path, watched+"/"))
	default:
		return path == watched && event != watch.ChildrenChanged
	}
}

func TestEachModeFiresAsInZooKeeper(t *testing.T) {
	for _, mode := range everyMode {
		for _, event := range everyEvent {
			for _, path := range []string{"/", "/a", "/ab", "/a/b", "/a/b/c"} {
				var r watch.Registry[string]
				r.Add("w", "/a", mode)
				want := fires(mode, "/a", event, path)
				what := fmt.Sprintf("mode %05b, event %d at %s", mode, event, path)

				require.Equal(t, want, len(r.Trigger(event, path, anyone)) == 1, what)
				require.Equal(t, !want || mode&watch.OneShot == 0, r.WeightOf("w") > 0, what)
			}
		}
	}
}

func TestWatcherIsReturnedOnceEvenIfSeveralWatchesMatch(t *testing.T) {
	var r watch.Registry[string]
	r.Add("w", "/a/b", watch.Any)
	r.Add("w", "/a", watch.Recursive)
	r.Add("w", "/", watch.Recursive)

	require.Equal(t, []string{"w"}, r.Trigger(watch.Deleted, "/a/b", anyone))
	require.Equal(t, watch.Persistent|watch.Recursive, r.Modes("w", "/a/b"))
}

func TestModesOnOnePathAreIndependent(t *testing.T) {
	var r watch.Registry[string]
	r.Add("w", "/a", watch.Persistent)
	r.Add("w", "/a", watch.Data)
	r.Add("w", "/a", watch.Data|watch.Children)
	require.Equal(t, 3, r.Len())

	r.Trigger(watch.DataChanged, "/a", anyone)
	require.Equal(t, watch.Persistent|watch.Children, r.Modes("w", "/a"))
	require.False(t, r.Remove("w", "/a", watch.Data))
	require.True(t, r.Remove("w", "/a", watch.Persistent))
	require.Equal(t, watch.Children, r.Modes("w", "/a"))
}

func TestUnreadableEventStillRemovesAOneShotWatch(t *testing.T) {
	var r watch.Registry[string]
	r.Add("owner", "/a", watch.Data)
	r.Add("denied", "/a", watch.Data|watch.Persistent)

	require.Equal(t, []string{"owner"}, r.Trigger(watch.DataChanged, "/a", func(w string) bool { return w == "owner" }))
	require.Equal(t, watch.Persistent, r.Modes("denied", "/a"))
}

func TestMissedFollowsSetWatches(t *testing.T) {
	const since = 10
	for name, c := range map[string]struct {
		mode watch.Mode
		now  watch.Node
		want watch.EventType
	}{
		"data, unchanged":     {watch.Data, watch.Node{Exists: true, Mzxid: 10, Pzxid: 11}, 0},
		"data, set":           {watch.Data, watch.Node{Exists: true, Mzxid: 11}, watch.DataChanged},
		"data, gone":          {watch.Data, watch.Node{}, watch.Deleted},
		"exists, missing":     {watch.Exists, watch.Node{}, 0},
		"exists, there":       {watch.Exists, watch.Node{Exists: true, Mzxid: 1}, watch.Created},
		"children, unchanged": {watch.Children, watch.Node{Exists: true, Mzxid: 11, Pzxid: 10}, 0},
		"children, changed":   {watch.Children, watch.Node{Exists: true, Pzxid: 11}, watch.ChildrenChanged},
		"children, gone":      {watch.Children, watch.Node{}, watch.Deleted},
		"persistent":          {watch.Persistent, watch.Node{}, 0},
		"recursive":           {watch.Recursive, watch.Node{Exists: true, Mzxid: 11}, 0},
	} {
		event, missed := c.mode.Missed(c.now, since)
		require.Equal(t, c.want != 0, missed, name)
		if missed {
			require.Equal(t, c.want, event, name)
		}
	}
}

type modelWatch struct {
	watcher, path string
	mode          watch.Mode
}

func TestRegistryMatchesASetOfWatches(t *testing.T) {
	names := []string{"u", "v", "w", "x"}
	watchers := rapid.SampledFrom(names)
	paths := rapid.SampledFrom([]string{"/", "/a", "/ab", "/a/b", "/a/b/c"})
	modes := rapid.SampledFrom(everyMode)
	rapid.Check(t, func(t *rapid.T) {
		var r watch.Registry[string]
		model := map[modelWatch]bool{}
		draw := func(t *rapid.T) modelWatch {
			return modelWatch{watchers.Draw(t, "watcher"), paths.Draw(t, "path"), modes.Draw(t, "mode")}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for range 4 {
					h := draw(t)
					r.Add(h.watcher, h.path, h.mode)
					model[h] = true
				}
			},
			"remove": func(t *rapid.T) {
				h := draw(t)
				require.Equal(t, model[h], r.Remove(h.watcher, h.path, h.mode))
				delete(model, h)
			},
			"remove all": func(t *rapid.T) {
				w := watchers.Draw(t, "watcher")
				if rapid.Bool().Draw(t, "detach") {
					r.Detach(w)
				} else {
					r.RemoveAll(w)
				}
				require.NotContains(t, slices.Collect(r.Watchers()), w)
				for h := range model {
					if h.watcher == w {
						delete(model, h)
					}
				}
			},
			"sweep": func(t *rapid.T) { r.Sweep(rapid.IntRange(0, 3).Draw(t, "limit")) },
			"watched": func(t *rapid.T) {
				path := paths.Draw(t, "path")
				want := false
				for h := range model {
					want = want || h.path == path
				}
				require.Equal(t, want, r.Watched(path))
			},
			"children": func(t *rapid.T) {
				r.Sweep(math.MaxInt) // until then, the answers may include detached watches
				parent := paths.Draw(t, "parent")
				wantCovered := false
				wantChildren := map[string]bool{}
				for h := range model {
					persistent := h.mode == watch.Persistent && h.path == parent
					wantCovered = wantCovered || persistent || (h.mode == watch.Recursive && fires(h.mode, h.path, watch.Deleted, parent))
					if pathpkg.Dir(h.path) == parent {
						wantChildren[h.path] = true
					}
				}
				require.Equal(t, wantCovered, r.Covers(parent))
				count, children := r.WatchedChildren(parent)
				require.Len(t, wantChildren, count)
				require.ElementsMatch(t, slices.Collect(maps.Keys(wantChildren)), slices.Collect(children))
			},
			"trigger": func(t *rapid.T) {
				event, path := rapid.SampledFrom(everyEvent).Draw(t, "event"), paths.Draw(t, "path")
				denied := watchers.Draw(t, "denied")
				var want []string
				notified := map[string]bool{denied: true}
				for h := range model {
					if !fires(h.mode, h.path, event, path) {
						continue
					}
					if !notified[h.watcher] {
						want = append(want, h.watcher)
						notified[h.watcher] = true
					}
					if h.mode&watch.OneShot != 0 {
						delete(model, h)
					}
				}
				require.ElementsMatch(t, want, r.Trigger(event, path, func(w string) bool { return w != denied }))
			},
			"": func(t *rapid.T) {
				got := map[modelWatch]bool{}
				total, weight := 0, 0
				for _, w := range names {
					total += r.LenOf(w)
					for path, modes := range r.Paths(w) {
						require.Equal(t, r.Modes(w, path), modes)
						weight++
					}
					for path, mode := range r.Watches(w) {
						got[modelWatch{w, path, mode}] = true
					}
				}
				require.Equal(t, model, got)
				require.Equal(t, []int{len(model), len(model), weight}, []int{r.Len(), total, r.Weight()})
			},
		})
	})
}

// BenchmarkDeepEvents fires the events of a 4 MiB multi whose paths have 1,024 components. Each ancestor has the same
// length as an unrelated recursive watch, so each has to be looked up.
func BenchmarkDeepEvents(b *testing.B) {
	const depth = 1024
	for _, nameLen := range []int{1, 63} {
		b.Run(fmt.Sprint(nameLen), func(b *testing.B) {
			var r watch.Registry[string]
			for i := range depth {
				r.Add("w", strings.Repeat("/"+strings.Repeat("x", nameLen), i+1), watch.Recursive)
			}
			path := strings.Repeat("/"+strings.Repeat("y", nameLen), depth)
			for b.Loop() {
				for range (4 << 20) / len(path) {
					r.Trigger(watch.DataChanged, path, anyone)
				}
			}
		})
	}
}
