package main

// storageBugs break the rules of the log, snapshots and repair.
var storageBugs = []bug{
	{
		name:  "the log is not synced",
		check: simulator,
		edits: []edit{{
			file: "txnlog/append.go",
			old:  "return l.tailFile.Sync()",
			new:  "return nil",
		}},
	},
	{
		name:  "a batch that did not fit on the disk is acknowledged",
		check: simulator,
		edits: []edit{{
			file: "internal/zab/replica/space.go",
			old:  "r.space.refusedJob = job",
			new:  "r.core.JobDone(*job)",
		}},
	},
	{
		name:  "a snapshot is not synced",
		check: simulator,
		edits: []edit{{
			file: "txnlog/snapshot.go",
			old:  "closeAfter(f, f.Sync())",
			new:  "closeAfter(f, nil)",
		}},
	},
	{
		// Two values tie a batch to its segment. The first edit makes the salt constant, and the second leaves
		// out the segment's number.
		name:  "a stale batch in a recycled segment passes its checksum",
		check: simulator,
		edits: []edit{{
			file: "txnlog/append.go",
			old:  "l.rand() | 1",
			new:  "1",
		}, {
			file: "txnlog/batch.go",
			old:  " ^ uint32(e.Number) ^ ",
			new:  " ^ ",
		}},
	},
	{
		name: "a peer's repair request makes an uncommitted record count as committed",
		check: goTest{
			pkg:     "internal/zab/core",
			name:    "TestRepairRequestCommitsOnlyWhatTheAskerKnowsToBeCommitted",
			message: "a request has committed a record",
		},
		edits: []edit{{
			file: "internal/zab/core/repair_source.go",
			old:  "if request.Committed && c.sharedUpto(request.Upto) == request.Upto {",
			new:  "if c.sharedUpto(request.Upto) == request.Upto {",
		}},
	},
	{
		name: "a damaged log is repaired with records from a history that has diverged",
		check: goTest{
			pkg:     "internal/zab/core",
			name:    "TestRepairGetsNoRecordsFromAHistoryThatMayHaveDiverged",
			message: "a record of another history is offered",
		},
		edits: []edit{{
			file: "internal/zab/core/repair_source.go",
			old:  "shared.Epoch() == z.Epoch()",
			new:  "shared.Epoch() <= z.Epoch()",
		}},
	},
	{
		name:  "a segment made from a spare is used without syncing the directory",
		check: simulator,
		edits: []edit{{
			file: "txnlog/append.go",
			old:  "if err := l.syncCounted(); err != nil {",
			new: `if spare != "" {
					// Skip the sync, because the file exists already.
				} else if err := l.syncCounted(); err != nil {`,
		}},
	},
	{
		name:  "a snapshot is used before its rename is durable",
		check: simulator,
		edits: []edit{{
			file: "txnlog/snapshot.go",
			old:  "return s, w.log.sync()",
			new:  "return s, nil",
		}},
	},
}
