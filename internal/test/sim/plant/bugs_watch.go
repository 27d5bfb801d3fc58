package main

// watchBugs break the rules of watches.
var watchBugs = []bug{
	{
		name:  "a watch misses the writes of other nodes' sessions",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/apply.go", "s == nil && p.watches.Len() == 0", "s == nil"},
		},
	},
	{
		name:  "a write is answered before its watch events",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/apply.go", "p.fire(out.Changes)\n\t\tif s != nil {", "defer p.fire(out.Changes)\n\t\tif s != nil {"},
		},
	},
	{
		name:  "a watch reports no gap after a snapshot",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/watches.go", "w.Notify(&backend.Event{Kind: backend.Gap})", "continue"},
		},
	},
	{
		name:  "a one-shot watch stays after it has caught up with a snapshot",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/watches.go", "p.watches.Remove(to, path, mode)", "continue"},
		},
	},
	{
		name:  "a one-shot watch overlooks what a snapshot has skipped",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/apply.go", "s.catchUpWatches(since)", "s.catchUpWatches(s.p.machine.Zxid)"},
		},
	},
	{
		name:  "a restored watch overlooks what its client has missed",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/watches.go", "w, c.Since, noZxid)", "w, c.Zxid, noZxid)"},
		},
	},
	{
		name:  "a recursive watch reports changes of children",
		check: simulator,
		edits: []edit{
			{"watch/registry.go", "r.recursive > 0 && t != ChildrenChanged &&", "r.recursive > 0 &&"},
		},
	},
}
