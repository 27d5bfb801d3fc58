package main

// watchBugs break the rules of watches.
var watchBugs = []bug{
	{
		name:  "a watch misses the writes of other nodes' sessions",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/apply.go",
			old:  "u.Machine.Quiet = !wantsResult && u.usage.watches == 0",
			new:  "u.Machine.Quiet = !wantsResult",
		}},
	},
	{
		name:  "a write is answered before its watch events are sent",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/apply.go",
			old:  "u.fire(outcome.Changes)",
			new:  "defer u.fire(outcome.Changes)",
		}},
	},
	{
		name:  "the end of a session fires no persistent or recursive watch",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/watches.go",
			old:  "count >= owned || u.watches.Covers(parent)",
			new:  "count >= owned",
		}},
	},
	{
		name:  "a watch reports no gap after a snapshot",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/missed.go",
			old:  "w.Notify(&backend.Event{Kind: backend.Gap})",
			new:  "",
		}},
	},
	{
		name:  "a one-shot watch stays set after it fires for a change that a snapshot skipped",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/missed.go",
			old:  "u.watches.Remove(sub, path, mode)",
			new:  "",
		}},
	},
	{
		name:  "a one-shot watch misses a change that a snapshot skipped",
		check: simulator,
		edits: []edit{{
			file: "internal/server/pipeline/dispatch.go",
			old:  "u.CatchUpWatches(&s.client, since)",
			new:  "u.CatchUpWatches(&s.client, u.Machine.Zxid)",
		}},
	},
	{
		// Since is the last zxid that the client saw, and Zxid is the last that this node has applied.
		name:  "a restored watch misses a change made while its client was disconnected",
		check: simulator,
		edits: []edit{{
			file: "internal/server/store/watches.go",
			old:  "u.restoreWatches(sub, c.Watches, c.Since)",
			new:  "u.restoreWatches(sub, c.Watches, c.Zxid)",
		}},
	},
	{
		name:  "a recursive watch reports changes of children",
		check: simulator,
		edits: []edit{{
			file: "watch/registry.go",
			old:  "if t != ChildrenChanged {",
			new:  "if true {",
		}},
	},
}
