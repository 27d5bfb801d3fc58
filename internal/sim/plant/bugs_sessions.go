package main

const silentClientRenewed = "a silent client's session is renewed"

// sessionBugs break the rules of leases, pings and watches.
var sessionBugs = []bug{
	{"an attachment's lease counts from when it is applied", []edit{
		{"internal/pipeline/session.go", "s.confirm(s.attachAt)", "s.confirm(s.p.cfg.Elapsed())"},
	}},
	{"an older renewal answers a ping", []edit{
		{"internal/pipeline/liveness.go", "s.answerPings(sentAt)", "s.answerPings(now)"},
	}},
	{silentClientRenewed, []edit{
		{"internal/pipeline/liveness.go", "return !renew || s.unheard()", "return !renew"},
	}},
	{"a watch misses the writes of other nodes' sessions", []edit{
		{"internal/pipeline/apply.go", "s == nil && p.watches.Len() == 0", "s == nil"},
	}},
	{"a write is answered before its watch events", []edit{
		{"internal/pipeline/apply.go", "p.fire(out.Changes)\n\t\tif s != nil {", "defer p.fire(out.Changes)\n\t\tif s != nil {"},
	}},
	{"a watch reports no gap after a snapshot", []edit{
		{"internal/pipeline/watches.go", "w.Notify(&backend.Event{Kind: backend.Gap})", "continue"},
	}},
	{"a one-shot watch stays after it has caught up with a snapshot", []edit{
		{"internal/pipeline/watches.go", "p.watches.Remove(to, path, mode)", "continue"},
	}},
	{"a one-shot watch overlooks what a snapshot has skipped", []edit{
		{"internal/pipeline/apply.go", "s.catchUpWatches(since)", "s.catchUpWatches(s.p.machine.Zxid)"},
	}},
	{"a restored watch overlooks what its client has missed", []edit{
		{"internal/pipeline/watches.go", "w, c.Since, noZxid)", "w, c.Zxid, noZxid)"},
	}},
	{"a recursive watch reports changes of children", []edit{
		{"watch/registry.go", "r.recursive > 0 && t != ChildrenChanged &&", "r.recursive > 0 &&"},
	}},
}
