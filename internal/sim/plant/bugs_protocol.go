package main

// protocolBugs are bugs in internal/core that need a rare election result, or a rare order
// of events, to do harm.
var protocolBugs = []trial{
	{explorer{}, bug{"discovery counts a promise that was made to a rival", []edit{
		{"internal/core/discovery.go", "if !ack.Fresh {", "if false {"},
	}}},
	{explorer{}, bug{"discovery ignores a later history", []edit{
		{"internal/core/discovery.go", "if ack.Position.compare(c.position()) > 0 {", "if false {"},
	}}},
	{explorer{}, bug{"a commit counts learners that are still syncing", []edit{
		{"internal/core/broadcast.go", "c.agreed(int64(h.durable), synced,", "c.agreed(int64(h.durable), syncing,"},
	}}},
	{explorer{}, bug{"a snapshot carries the latest membership", []edit{
		{"internal/core/transfer.go", "membership: c.history.membershipAt(z)", "membership: *c.history.membership()"},
	}}},
	{explorer{}, bug{"truncation keeps the membership", []edit{
		{"internal/core/history.go", "func(m Membership) bool { return m.Zxid > z }", "func(Membership) bool { return false }"},
	}}},
	{explorer{}, bug{"a change starts during another", []edit{
		{"internal/core/change.go", "m.Zxid > c.history.committed || m.Outgoing != nil || m.Version != request.From", "m.Version != request.From"},
	}}},
	// Who stands is a matter for the election, which safety does not rest on.
	{explorer{stalls: true}, bug{"a voter that is being removed never stands", []edit{
		{"internal/core/election.go", " || c.history.settled().counts(c.self())", ""},
	}}},
	{
		goTest{"zab", "TestCommitThatARetiringLeaderDropsIsNotAcknowledged", "an acknowledged record is lost"},
		bug{"a retiring leader answers a flush", []edit{
			{"internal/core/barrier.go", `if c.lead.retiring != "" || c.delivery.link.ID == 0 {`, "if c.delivery.link.ID == 0 {"},
		}},
	},
	{
		goTest{"internal/core", "TestDiskLostDuringBootstrapLeavesOneEnsemble", `invariant "one leader"`},
		bug{"bootstrap is not unanimous", []edit{
			{"internal/core/founding.go", ", required: voters}", "}"},
		}},
	},
}
