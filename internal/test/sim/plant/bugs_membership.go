package main

// membershipBugs break the rules of changes of voters and of versions.
var membershipBugs = []bug{
	{
		name:  "a wiped node counts as soon as it is synchronised",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/leader.go", "p.learner.who == m &&", "(p.learner.who == m || p.learner.phase >= synced) &&"},
		},
	},
	{
		name:  "a snapshot carries the latest membership",
		check: explorer,
		edits: []edit{
			{"internal/zab/core/transfer.go", "membership: c.history.membershipAt(z)", "membership: *c.history.membership()"},
		},
	},
	{
		name:  "truncation keeps the membership",
		check: explorer,
		edits: []edit{
			{"internal/zab/core/history.go", "func(m Membership) bool { return m.Zxid > z }", "func(Membership) bool { return false }"},
		},
	},
	{
		name:  "a change starts during another",
		check: explorer,
		edits: []edit{
			{
				"internal/zab/core/change.go",
				"m.Zxid > c.history.committed || m.Outgoing != nil || m.Version != request.From",
				"m.Version != request.From",
			},
		},
	},
	{
		name:  "the leader leaves a joint membership before it has committed",
		check: explorer,
		edits: []edit{
			{
				"internal/zab/core/change.go",
				`case m.Zxid > c.history.committed || c.lead.retiring != "":`,
				`case m.Zxid > c.history.durable || c.lead.retiring != "":`,
			},
		},
	},
	{
		name:  "truncating exactly to a membership record forgets that membership",
		check: explorer,
		edits: []edit{
			{
				"internal/zab/core/history.go",
				"func(m Membership) bool { return m.Zxid > z })",
				"func(m Membership) bool { return m.Zxid >= z && m.Zxid > h.snapshot })",
			},
		},
	},
	{
		name:  "a snapshot stores the newest logged membership, not the one at its zxid",
		check: simulator,
		edits: []edit{
			{
				"internal/zab/replica/apply.go",
				"snapshotHeader{Membership: r.core.MembershipAt(applied), Digest: digest}",
				"snapshotHeader{Membership: r.core.MembershipAt(core.NoPin), Digest: digest}",
			},
		},
	},
	{
		name:  "a restored snapshot does not set the state machine's rules",
		check: simulator.by("18"),
		edits: []edit{
			{"internal/zab/replica/snapshot.go", "\tr.setMachineVersion(&header.Membership)\n", ""},
		},
	},
	{
		name:  "the version is raised while a member is away",
		check: simulator.by("18"),
		edits: []edit{
			{"internal/zab/core/versions.go", "if !heard {", "if !heard && false {"},
		},
	},
}
