package main

// identityBugs break the rules of disk ids, copies and addresses.
var identityBugs = []bug{
	{
		name:  "a copied directory takes its original's disk id back at the original's address",
		check: goTest{"embed", "TestStoppedNodeMovesAndVotesAgain", "An error is expected"},
		edits: []edit{
			{"internal/zab/core/identity.go", "*id = id.renamed(c.newDiskID(), true)", "*id = id.renamed(c.newDiskID(), false)"},
		},
	},
	{
		name:  "a voter that truncates its log is taken for rolled back",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/notes.go", "if p.Accepted == p.Current {", "if p.Accepted >= p.Current {"},
		},
	},
	{
		name:  "a clone that listens on a wildcard address confirms itself",
		check: goTest{"embed", "TestCloneThatListsItselfByAWildcardMakesNoQuorum", "node 1 at clone serves"},
		edits: []edit{
			{"internal/zab/core/probe.go", `if dialable(addr) != "" && addr == c.ownAddr() {`, `if addr != "" && addr == c.ownAddr() {`},
		},
	},
	{
		name:  "a copy trusts the recorded addresses of the original ensemble",
		check: goTest{"embed", "TestCopyOfAWholeEnsembleNeverDisturbsTheOriginal", "a copy dials the original"},
		edits: []edit{
			{
				"internal/zab/core/addresses.go",
				"if len(c.identity.Former) == 0 || c.notes.Served == c.identity.Disk {",
				"if len(c.identity.Former) == 0 || c.notes.Served != 0 {",
			},
		},
	},
	{
		name:  "a rolled-back disk gets its old id back at the next restart",
		check: simulator,
		edits: []edit{
			{
				"internal/zab/replica/lanes.go",
				"err = saveIdentity(r.log, job.Identity)",
				"err = r.log.SetIdentity(r.log.Recovered().DiskID, job.Identity.Encode())",
			},
		},
	},
	{
		name:  "a copy keeps its disk id",
		check: simulator.by("17"),
		edits: []edit{
			{"internal/zab/core/identity.go", "\tcase stored.Copied:\n", "\tcase false:\n"},
		},
	},
	{
		name:  "a node at a new address keeps its disk id",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/identity.go", "case id.Place != 0 && id.Place != place:", "case false:"},
		},
	},
	{
		name:  "an unconfirmed node votes",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/election.go", "case c.unconfirmed() && !", "case false && !"},
		},
	},
	{
		name:  "a peer's memory of a disk is ignored",
		check: simulator.by("17"),
		edits: []edit{
			{"internal/zab/core/heartbeat.go", "p.distrusted = !c.checkProgress(p)", "c.checkProgress(p)"},
		},
	},
	{
		name:  "a new disk is admitted without being dialled",
		check: simulator.by("16"),
		edits: []edit{
			{"internal/zab/core/change.go", `} else if !c.reachedByMajority(m.Voters, v.ID, "") {`, "} else if false {"},
		},
	},
}
