package main

// An edit replaces the one occurrence of some text in a file of the product.
type edit struct{ file, old, new string }

type bug struct {
	name  string
	edits []edit
}

// stalling are the bugs that only keep the ensemble from making progress. Any other
// must be caught by an invariant of safety.
var stalling = []string{"a write is not sent again on a new link", silentClientRenewed}

var bugs = append([]bug{
	{"a follower acknowledges before its fsync", []edit{
		{"internal/core/broadcast.go", "Durable: c.history.durable", "Durable: c.history.last"},
	}},
	{"the log is not synced", []edit{
		{"txnlog/append.go", "return l.appender.Sync()", "return nil"},
	}},
	{"a snapshot is not synced", []edit{
		{"txnlog/snapshot.go", "closeAfter(f, f.Sync())", "closeAfter(f, nil)"},
	}},
	{"currentEpoch is stored before the history", []edit{
		{"internal/core/sync.go", "f.phase == syncing && c.history.last >= f.target", "f.phase == syncing"},
	}},
	{"an epoch is promised before it is durable", []edit{
		{"internal/core/follower.go", "f.phase == invited && c.drained()", "f.phase == invited"},
	}},
	{"a learner with a stray tail gets no TRUNC", []edit{
		{"internal/core/sync.go", "c.sendNewLeader(l, TruncDiff, common)", "c.sendNewLeader(l, Diff, theirs)"},
	}},
	{"histories are ranked without their epoch", []edit{
		{"internal/core/election.go", "cmp.Or(cmp.Compare(p.Epoch, q.Epoch), cmp.Compare(p.Last, q.Last))", "cmp.Compare(p.Last, q.Last)"},
	}},
	{"an observer counts in a quorum", []edit{
		{"internal/core/broadcast.go", "if c.electorate().seats(l.who.ID) {", "if true {"},
		{"internal/core/leader.go", "		if p := c.peer(m.ID); p != nil", `
			for l := range c.learners {
				if !c.electorate().seats(l.who.ID) && l.phase >= from && c.peer(m.ID) == nil {
					return reached(l)
				}
			}
			if p := c.peer(m.ID); p != nil`},
	}},
	{"a wiped node counts as soon as it is synchronised", []edit{
		{"internal/core/leader.go", "p.learner.who == m &&", "(p.learner.who == m || p.learner.phase >= synced) &&"},
	}},
	{"a record is applied before it is durable here", []edit{
		{"internal/core/delivery.go", "return min(c.history.committed, c.history.durable)", "return c.history.committed"},
	}},
	{"a barrier does not wait for the commit point", []edit{
		{"internal/core/barrier.go", "Answer{ID: e.ID, After: e.after}", "Answer{ID: e.ID}"},
	}},
	{"a barrier passes without a quorum", []edit{
		{"internal/core/barrier.go", "b.waiting[0].round <= confirmed", "(b.waiting[0].round <= confirmed || len(b.waiting[0].Data) == 0)"},
	}},
	{"a renewal is confirmed without a quorum", []edit{
		{"internal/core/barrier.go", "	b.waiting = append(b.waiting, e)", `
			if len(q.Data) > 0 {
				c.delivery.enquiries = append(c.delivery.enquiries, e)
				return
			}
			b.waiting = append(b.waiting, e)`},
	}},
	{"a renewal counts from its answer", []edit{
		{"internal/pipeline/liveness.go", "p.renewed(batch, answer, sentAt)", "p.renewed(batch, answer, max(sentAt, p.cfg.Elapsed()))"},
	}},
	{"a resent write is applied again", []edit{
		{"session/tracker.go", "r.Sequence+1 == sequence", "sequence != 0"},
	}},
	{"a write is not sent again on a new link", []edit{
		{"internal/pipeline/submit.go", "	s.sendUnnumbered()\n	s.sendAll()", "	s.sendUnnumbered()"},
	}},
	{"an old attachment's write is applied", []edit{
		{"session/tracker.go", "		return ErrMoved\n	}\n	t.remove(r)", "		return ErrMoved\n	}\n	t.remove(r)\n	t.byToken[r.Token] = r"},
	}},
	{"a stale batch in a recycled segment verifies", []edit{
		{"txnlog/append.go", "l.rand() | 1", "1"},
		{"txnlog/batch.go", " ^ uint32(e.Number) ^ ", " ^ "},
	}},
}, sessionBugs...)
