package main

// protocolBugs are bugs in internal/core that need a rare election result, or a rare order
// of events, to do harm.
var protocolBugs = []trial{
	{
		goTest{"zab", "TestCommitThatARetiringLeaderDropsIsNotAcknowledged", "an acknowledged record is lost"},
		bug{"a retiring leader answers a flush", []edit{
			{"internal/core/barrier.go", `if c.lead.retiring != "" || c.delivery.link.ID == 0 {`, "if c.delivery.link.ID == 0 {"},
		}},
	},
}
