package main

// electionBugs break the rules of elections, discovery and the adoption of an epoch.
var electionBugs = []bug{
	{
		name:  "currentEpoch is stored before the history",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/sync.go", "f.phase == syncing && c.history.last >= f.target", "f.phase == syncing"},
		},
	},
	{
		name:  "an epoch is promised before it is durable",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/follower.go", "f.phase == invited && c.drained()", "f.phase == invited"},
		},
	},
	{
		name:  "histories are ranked without their epoch",
		check: simulator,
		edits: []edit{
			{
				"internal/zab/core/election.go",
				"cmp.Or(cmp.Compare(p.Epoch, q.Epoch), cmp.Compare(p.Last, q.Last))",
				"cmp.Compare(p.Last, q.Last)",
			},
		},
	},
	{
		name:  "discovery counts a promise that was made to a rival",
		check: explorer,
		edits: []edit{
			{"internal/zab/core/discovery.go", "if !ack.Fresh {", "if false {"},
		},
	},
	{
		name:  "discovery ignores a later history",
		check: explorer,
		edits: []edit{
			{"internal/zab/core/discovery.go", "if ack.Position.compare(c.position()) > 0 {", "if false {"},
		},
	},
	{
		// Who stands is a matter for the election, which safety does not rest on.
		name:  "a voter that is being removed never stands",
		check: explorer.stalls(),
		edits: []edit{
			{"internal/zab/core/election.go", " || c.history.settled().counts(c.self())", ""},
		},
	},
	{
		name:  "a follower says it is synced before its new epoch is on disk",
		check: explorer,
		edits: []edit{
			{
				"internal/zab/core/broadcast.go",
				"Synced: f.phase >= synced && c.epochs.Current == f.epoch,",
				"Synced: f.phase >= synced && c.epochs.Accepted == f.epoch,",
			},
		},
	},
	{
		// The second edit keeps it from stepping down again at once.
		name:  "a node with damage stands for election",
		check: goTest{"zab", "TestDamageThatHidesAMembershipChangeDoesNotBringBackTheOldVoters", `expected: []string{"first", "second", "third"}`},
		edits: []edit{
			{"internal/zab/core/election.go", " && !c.blockedByDamage() && !c.defersToSuccessor()", " && !c.defersToSuccessor()"},
			{"internal/zab/core/leader.go", "case c.blockedByDamage():", "case false:"},
		},
	},
}
