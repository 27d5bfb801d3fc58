package main

// electionBugs break the rules of elections, discovery and the adoption of an epoch.
var electionBugs = []bug{
	{
		name:  "a leader whose state machine has hung keeps leading",
		check: simulator.onlyInvariant("12"),
		edits: []edit{{
			file: "internal/zab/core/hung_worker.go",
			old:  "if l.phase >= synced && c.wouldLeadBetter(l.peer) {",
			new:  "if l.phase >= synced && false {",
		}},
	},
	{
		name:  "a follower stores its current epoch before the leader's history",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/sync.go",
			old:  "if f.phase != syncing || c.history.last < f.target {",
			new:  "if f.phase != syncing {",
		}},
	},
	{
		name:  "an epoch is promised before it is durable",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/follower.go",
			old:  "case f.phase == invited && c.storageIdle():",
			new:  "case f.phase == invited:",
		}},
	},
	{
		name:  "histories are ranked without their epoch",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/election.go",
			old:  "return cmp.Or(cmp.Compare(p.Epoch, q.Epoch), cmp.Compare(p.Last, q.Last))",
			new:  "return cmp.Compare(p.Last, q.Last)",
		}},
	},
	{
		name:  "discovery counts a promise that was made to another candidate",
		check: explorer,
		edits: []edit{{
			file: "internal/zab/core/discovery.go",
			old:  "if !ack.Fresh {",
			new:  "if false {",
		}},
	},
	{
		name:  "discovery ignores a later history",
		check: explorer,
		edits: []edit{{
			file: "internal/zab/core/discovery.go",
			old:  "if ack.Position.compare(c.position()) > 0 {",
			new:  "if false {",
		}},
	},
	{
		// Safety does not depend on which nodes are candidates, so this bug can only prevent progress.
		name:  "a voter whose removal is uncommitted is never a candidate",
		check: explorer.onlyProgress(),
		edits: []edit{{
			file: "internal/zab/core/election.go",
			old:  "isActiveVoter(c.self()) || c.history.committedMembership().isActiveVoter(c.self())",
			new:  "isActiveVoter(c.self())",
		}},
	},
	{
		name:  "a follower reports that it is synchronised before its new epoch is durable",
		check: explorer,
		edits: []edit{{
			file: "internal/zab/core/broadcast.go",
			old:  "Synced: f.phase >= synced && c.epochs.Current == f.epoch",
			new:  "Synced: f.phase >= synced && c.epochs.Accepted == f.epoch",
		}},
	},
	{
		// Without the second edit, the node would step down as soon as it was elected.
		name: "a node with a damaged log becomes a candidate",
		check: goTest{
			pkg:     "zab",
			name:    "TestDamageThatHidesAMembershipChangeDoesNotBringBackTheOldVoters",
			message: `expected: []string{"first", "second", "third"}`,
		},
		edits: []edit{{
			file: "internal/zab/core/election.go",
			old:  "!c.eligible() || c.blockedByDamage() || c.defersToSuccessor()",
			new:  "!c.eligible() || c.defersToSuccessor()",
		}, {
			file: "internal/zab/core/leader.go",
			old:  "case c.blockedByDamage():",
			new:  "case false:",
		}},
	},
}
