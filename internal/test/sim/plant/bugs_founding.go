package main

// foundingBugs break the rules of bootstrap, restores, regrouping and rival ensembles.
var foundingBugs = []bug{
	{
		name:  "bootstrap is not unanimous",
		check: goTest{"internal/zab/core", "TestDiskLostDuringBootstrapLeavesOneEnsemble", `invariant "one leader"`},
		edits: []edit{
			{"internal/zab/core/founding.go", ", required: voters}", "}"},
		},
	},
	{
		name:  "a majority starts from a backup although one of them has heard that it was continued",
		check: goTest{"embed", "TestRestoredNodeThatMissedTheStartDoesNotStartAgainWithAnEmptiedOne", "node 1 at a1 serves"},
		edits: []edit{
			{"internal/zab/core/founding.go", "p.Listing == list && p.Listened && p.Continued != backup", "p.Listing == list && p.Listened && backup != 0"},
		},
	},
	{
		name:  "an empty node forgets an ensemble that it met without a leader",
		check: goTest{"embed", "TestBlankNodeThatHasHeardOfAnEnsembleNeverBootstraps", "node 3 at a3 serves"},
		edits: []edit{
			{
				"internal/zab/core/lineage.go",
				`if !p.Settled && !p.Serving || c.listing() == "" {`,
				`if !p.Settled || !p.Serving || c.listing() == "" {`,
			},
		},
	},
	{
		name:  "a majority of copies regroups without the other voters",
		check: simulator,
		edits: []edit{
			{
				"internal/zab/core/founding.go",
				"} else if hasDisk(v) {",
				"} else if hasDisk(v) && !old.quorum(func(v Member) bool { return hasDisk(c.heirOf(v)) }) {",
			},
		},
	},
	{
		name:  "an original joins a regrouping of copies that it does not vouch for",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/election.go", "p.reachable() && (!p.Regrouping || c.vouchesFor(p))", "p.reachable()"},
		},
	},
	{
		name:  "a regrouping does not jump the epoch",
		check: simulator.by("16"),
		edits: []edit{
			{
				"internal/zab/core/founding.go",
				"if c.lead.founding == nil || present.Zxid == 0 {",
				"if c.lead.founding == nil || !present.restored() {",
			},
		},
	},
	{
		name:  "an empty node that has heard of an ensemble bootstraps",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/founding.go", " || c.quarantined || c.notes.Cluster != 0", " || c.quarantined"},
		},
	},
	{
		name:  "a lone voter does not listen first",
		check: simulator,
		edits: []edit{
			{"internal/zab/core/founding.go", "m == nil || len(m.Voters) == 1 && !c.hasListened()", "m == nil"},
		},
	},
	{
		name:  "a restored node starts alone",
		check: simulator,
		edits: []edit{
			{
				"internal/zab/core/founding.go",
				"\tif !c.hasListened() || c.mustWaitForEveryVoter() {",
				"\tif c.hasListened() {\n\t\tm.required = []Member{c.self()}\n\t\treturn m\n\t}\n\tif !c.hasListened() || c.mustWaitForEveryVoter() {",
			},
		},
	},
	{
		name:  "a younger rival does not yield",
		check: simulator.by("16"),
		edits: []edit{
			{"internal/zab/core/rival.go", "older := m.restored() || p.Lineage.Born < m.Lineage.Born", "older := m.restored()"},
		},
	},
	{
		name:  "a restored node does not yield to the ensemble that still runs",
		check: goTest{"embed", "TestRestoredNodeThatListsOnlyItselfRefusesToServeWhileTheOthersRun", "node 1 at a1 serves"},
		edits: []edit{
			{
				"internal/zab/core/rival.go",
				"older := m.restored() || p.Lineage.Born < m.Lineage.Born",
				"older := !m.restored() && p.Lineage.Born < m.Lineage.Born",
			},
		},
	},
	{
		name:  "an empty learner is fed the parent ensemble's history",
		check: simulator.by("16"),
		edits: []edit{
			{"internal/zab/core/sync.go", "theirs == 0 && fork != 0 && c.lead.founding == nil", "false && fork != 0"},
		},
	},
}
