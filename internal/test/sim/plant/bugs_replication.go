package main

// replicationBugs break the rules of commits, catching up and barriers.
var replicationBugs = []bug{
	{
		name:  "a follower acknowledges before its fsync",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/broadcast.go", "Durable: c.history.durable", "Durable: c.history.last"},
		},
	},
	{
		name:  "a learner with a stray tail gets no TRUNC",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/sync.go", "c.sendNewLeader(l, TruncDiff, common)", "c.sendNewLeader(l, Diff, theirs)"},
		},
	},
	{
		name:  "an observer counts in a quorum",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/broadcast.go", "if c.electorate().seats(l.who.ID) {", "if true {"},
			{
				"internal/zab/core/leader.go",
				"\t\tif p := c.peer(m.ID); p != nil",
				"\n\t\t\tfor l := range c.learners {\n\t\t\t\tif !c.electorate().seats(l.who.ID) && l.phase >= from && c.peer(m.ID) == nil {\n\t\t\t\t\treturn reached(l)\n\t\t\t\t}\n\t\t\t}\n\t\t\tif p := c.peer(m.ID); p != nil",
			},
		},
	},
	{
		name:  "a record is applied before it is durable here",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/delivery.go", "upto := min(c.history.committed, c.history.durable)", "upto := c.history.committed"},
		},
	},
	{
		name:  "a barrier does not wait for the commit point",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/barrier.go", "Answer{ID: e.ID, After: e.after}", "Answer{ID: e.ID}"},
		},
	},
	{
		name:  "a barrier passes without a quorum",
		check: goTest{"internal/zab/core", "TestLateEchoConfirmsNoBarrierThatWasAskedForAfterItsRound", `invariant "fresh barrier"`},
		edits: []edit{
			{
				"internal/zab/core/barrier.go",
				"b.waiting[0].round <= confirmed",
				"(b.waiting[0].round <= confirmed || len(b.waiting[0].Data) == 0)",
			},
		},
	},
	{
		name:  "a commit counts learners that are still syncing",
		check: explorer,
		edits: []edit{
			{"internal/zab/core/broadcast.go", "c.agreed(int64(h.durable), synced,", "c.agreed(int64(h.durable), syncing,"},
		},
	},
	{
		name:  "a retiring leader answers a flush",
		check: goTest{"zab", "TestCommitThatARetiringLeaderDropsIsNotAcknowledged", "an acknowledged record is lost"},
		edits: []edit{
			{"internal/zab/core/barrier.go", `if c.lead.retiring != "" || c.delivery.link.ID == 0 {`, "if c.delivery.link.ID == 0 {"},
		},
	},
	{
		name:  "a sync or linearizable read shares a round that was sent before it arrived",
		check: goTest{"internal/zab/core", "TestLateEchoConfirmsNoBarrierThatWasAskedForAfterItsRound", `invariant "fresh barrier"`},
		edits: []edit{
			{"internal/zab/core/barrier.go", "\tb.wanted = b.begun + 1\n", "\tif len(b.waiting) == 0 { b.wanted = b.begun + 1 }\n"},
		},
	},
}
