package main

// identityBugs break the rules of disk ids, copies and addresses.
var identityBugs = []bug{
	{
		// The second argument records that the directory is a copy.
		name: "a copied directory regains the original's disk id at the original's address",
		check: goTest{
			pkg:     "embed",
			name:    "TestStoppedNodeMovesAndVotesAgain",
			message: "An error is expected",
		},
		edits: []edit{{
			file: "internal/zab/core/identity.go",
			old:  "*id = id.withDiskID(c.newDiskID(), true)",
			new:  "*id = id.withDiskID(c.newDiskID(), false)",
		}},
	},
	{
		name:  "a voter that truncates its log is mistaken for a rolled-back disk",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/rollback.go",
			old:  "if p.Accepted == p.Current {",
			new:  "if p.Accepted >= p.Current {",
		}},
	},
	{
		name: "a clone that listens on a wildcard address confirms its own address",
		check: goTest{
			pkg:     "embed",
			name:    "TestCloneThatListsItselfByAWildcardMakesNoQuorum",
			message: "node 1 at clone serves",
		},
		edits: []edit{{
			file: "internal/zab/core/probe.go",
			old:  `if dialable(addr) != "" && addr == c.ownAddr() {`,
			new:  `if addr != "" && addr == c.ownAddr() {`,
		}},
	},
	{
		name: "a copy trusts the recorded addresses of the original ensemble",
		check: goTest{
			pkg:     "embed",
			name:    "TestCopyOfAWholeEnsembleNeverDisturbsTheOriginal",
			message: "a copy dials the original",
		},
		edits: []edit{{
			file: "internal/zab/core/addresses.go",
			old:  "if len(c.identity.Former) == 0 || c.notes.Served == c.identity.Disk {",
			new:  "if len(c.identity.Former) == 0 || c.notes.Served != 0 {",
		}},
	},
	{
		name:  "a rolled-back disk gets its old id back at the next restart",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/replica/tasks.go",
			old:  "err = saveIdentity(r.log, job.Identity)",
			new:  "err = r.log.SetIdentity(r.log.Recovered().DiskID, job.Identity.Encode())",
		}},
	},
	{
		name:  "a copy keeps its disk id",
		check: simulator.onlyInvariant("17"),
		edits: []edit{{
			file: "internal/zab/core/identity.go",
			old:  "case stored.Copied:",
			new:  "case false:",
		}},
	},
	{
		name:  "a node at a new address keeps its disk id",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/identity.go",
			old:  "case id.AddrHash != 0 && id.AddrHash != addrHash:",
			new:  "case false:",
		}},
	},
	{
		name:  "a node votes before its address is confirmed",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/core/election.go",
			old:  "case c.unconfirmed() && !c.leaderListsAsObserver():",
			new:  "case false:",
		}},
	},
	{
		name:  "a node ignores that a peer's disk has been rolled back",
		check: simulator.onlyInvariant("17"),
		edits: []edit{{
			file: "internal/zab/core/heartbeat.go",
			old:  "p.rolledBack = stillRolledBack || !c.checkDiskProgress(p)",
			new:  "_ = stillRolledBack || c.checkDiskProgress(p)",
		}},
	},
	{
		name:  "a new disk is admitted although no majority has dialled its node",
		check: simulator.onlyInvariant("16"),
		edits: []edit{{
			file: "internal/zab/core/change.go",
			old:  `} else if !c.reachedByMajority(m.Voters, v.ID, "") {`,
			new:  "} else if false {",
		}},
	},
}
