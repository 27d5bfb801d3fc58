package main

// storageBugs break the rules of the log, snapshots and repair.
var storageBugs = []bug{
	{
		name:  "the log is not synced",
		check: simulator,
		edits: []edit{
			{"txnlog/append.go", "return l.appender.Sync()", "return nil"},
		},
	},
	{
		name:  "a snapshot is not synced",
		check: simulator,
		edits: []edit{
			{"txnlog/snapshot.go", "closeAfter(f, f.Sync())", "closeAfter(f, nil)"},
		},
	},
	{
		name:  "a stale batch in a recycled segment verifies",
		check: simulator,
		edits: []edit{
			{"txnlog/append.go", "l.rand() | 1", "1"},
			{"txnlog/batch.go", " ^ uint32(e.Number) ^ ", " ^ "},
		},
	},
	{
		name:  "a peer's repair request makes an uncommitted record count as committed",
		check: goTest{"internal/zab/core", "TestRepairRequestCommitsOnlyWhatTheAskerKnowsToBeCommitted", "a request has committed a record"},
		edits: []edit{
			{
				"internal/zab/core/repair_source.go",
				"if request.Committed && c.sharedUpto(request.Upto) == request.Upto {",
				"if c.sharedUpto(request.Upto) == request.Upto {",
			},
		},
	},
	{
		name:  "a damaged log is mended with records of a history that diverged",
		check: goTest{"internal/zab/core", "TestRepairGetsNoRecordsFromAHistoryThatMayHaveDiverged", "a record of another history is offered"},
		edits: []edit{
			{"internal/zab/core/repair_source.go", "shared.Epoch() == z.Epoch() {", "shared.Epoch() <= z.Epoch() {"},
		},
	},
	{
		name:  "a segment made from a spare is used without syncing the directory",
		check: simulator,
		edits: []edit{
			{
				"txnlog/append.go",
				"\tif err := l.syncCounted(); err != nil {\n\t\treturn err\n\t}\n\tl.meta.Segments,",
				"\tif spare != \"\" { // the file exists already\n\t} else if err := l.syncCounted(); err != nil {\n\t\treturn err\n\t}\n\tl.meta.Segments,",
			},
		},
	},
	{
		name:  "a snapshot's rename is not made durable before it is relied on",
		check: simulator,
		edits: []edit{
			{"txnlog/snapshot.go", "return s, w.log.sync()", "return s, nil"},
		},
	},
}
