package main

// sessionBugs break the rules of sessions, their writes and their leases.
var sessionBugs = []bug{
	{
		name:  "a renewal is confirmed without a quorum",
		check: goTest{"zab", "TestLeaderAnswersQuestionsOnlyWithAQuorum", "Should be empty"},
		edits: []edit{
			{
				"internal/zab/core/barrier.go",
				"\tb.waiting = append(b.waiting, e)",
				"\n\t\t\tif len(q.Data) > 0 {\n\t\t\t\tc.delivery.enquiries = append(c.delivery.enquiries, e)\n\t\t\t\treturn\n\t\t\t}\n\t\t\tb.waiting = append(b.waiting, e)",
			},
		},
	},
	{
		name:  "a renewal counts from its answer",
		check: simulator,
		edits: []edit{
			{
				"internal/server/pipeline/liveness.go",
				"p.renewed(batch, answer, sentAt)",
				"p.renewed(batch, answer, max(sentAt, p.cfg.Elapsed()))",
			},
		},
	},
	{
		name:  "a resent write is applied again",
		check: simulator,
		edits: []edit{
			{"session/tracker.go", "r.Sequence+1 == sequence", "sequence != 0"},
		},
	},
	{
		name:  "a write is not sent again on a new link",
		check: simulator.stalls(),
		edits: []edit{
			{"internal/server/pipeline/submit.go", "\ts.sendUnnumbered()\n\ts.sendAll()", "\ts.sendUnnumbered()"},
		},
	},
	{
		name:  "an old attachment's write is applied",
		check: simulator,
		edits: []edit{
			{
				"session/tracker.go",
				"\t\treturn ErrMoved\n\t}\n\tt.remove(r)",
				"\t\treturn ErrMoved\n\t}\n\tt.remove(r)\n\tt.byToken[r.Token] = r",
			},
		},
	},
	{
		name:  "an attachment's lease counts from when it is applied",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/session.go", "s.confirm(s.attachAt)", "s.confirm(s.p.cfg.Elapsed())"},
		},
	},
	{
		name:  "an older renewal answers a ping",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/liveness.go", "s.answerPings(sentAt)", "s.answerPings(now)"},
		},
	},
	{
		name:  "a silent client's session is renewed",
		check: simulator.stalls(),
		edits: []edit{
			{"internal/server/pipeline/liveness.go", "return !renew || s.unheard()", "return !renew"},
		},
	},
	{
		name:  "the last write sent before a session ends is reported as not applied",
		check: simulator,
		edits: []edit{
			{"internal/server/pipeline/session.go", "head.sequence <= s.sent && !e.inOrder", "head.sequence < s.sent && !e.inOrder"},
		},
	},
	{
		name:  "a resume with a shorter timeout shortens the session's patience",
		check: goTest{"session", "TestResumeWithAShorterTimeoutDoesNotHastenExpiry", "Should be empty"},
		edits: []edit{
			{"session/tracker.go", "Patience: max(r.Patience, a.Timeout)})", "Patience: a.Timeout})"},
		},
	},
	{
		name:  "a session is vouched for from the answer to its renewal",
		check: goTest{"internal/server/pipeline", "TestRenewalCountsFromWhenItWasSent", "Not equal"},
		edits: []edit{
			{"internal/server/pipeline/liveness.go", "until := sentAt + s.timeout*2/3", "until := now + s.timeout*2/3"},
		},
	},
}
