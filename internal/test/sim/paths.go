package sim

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/zooid/zooid/internal/zab/core"
)

// A Path is something rare that a long run must reach, or it has proved less than
// it seems to.
type Path int

// The paths.
const (
	syncDiff Path = iota
	syncTrunc
	syncTruncDiff
	syncSnap
	fedFromDisk
	rollover
	handOver
	stalledDisk
	tornTail
	repair
	admission
	votersChanged
	leaderRemoved
	diskFault
	resend
	lateWrite
	resultSkipped
	sessionResumed
	sessionMoved
	sessionExpired
	reaped
	watchGap
	oneShotCaughtUp
	watchRestored
	restoredWatchFired
	pingAnswered
	clientSentAway
	silentSessionExpired
	expiredBeforeAttached
	probed
	lostDuringChange
	diskRenewed
	rollbackNoticed
	regrouped
	addressRecorded
	strayStarted
	strayDisplaced
	founderHeard
	rivalYielded
	damageRepaired
	majorityDamaged
	repairedByRecords
	repairedBySnapshot
	versionRaised
	tooOld
	minorityLeftDown
	pathCount
)

func (p Path) String() string {
	return [pathCount]string{
		"DIFF", "TRUNC", "TRUNC+DIFF", "SNAP", "learner fed from disk", "counter rollover", "hand-over",
		"role given up for a stalled disk", "torn tail cut", "damage set aside", "new disk admitted", "voters changed", "leader removed", "stop on a disk error",
		"resent write skipped", "old attachment's write skipped", "result skipped by SNAP", "suspended session resumed",
		"session moved", "session expired", "container or TTL node reaped",
		"watch told of a gap", "one-shot watch fired by SNAP", "watch restored on a new connection", "restored watch fired at once",
		"ping answered", "network client sent away", "silent client's session expired", "session expired before its node saw it begin",
		"address probed", "disk lost during a change", "copy or move noticed", "rollback of blocks noticed", "copies regrouped",
		"new address recorded", "clone started", "clone displaced", "empty founder heard of its ensemble", "rival yielded",
		"damage repaired", "damage beyond a minority", "records from a peer", "repair from a peer's snapshot",
		"version raised", "node too old", "progress with a minority down",
	}[p]
}

// Paths counts how often each [Path] ran.
type Paths [pathCount]int

// Add adds other's counts.
func (p *Paths) Add(other Paths) {
	for path, n := range other {
		p[path] += n
	}
}

// Missed lists the paths that never ran.
func (p *Paths) Missed() (missed []Path) {
	for path, n := range p {
		if n == 0 {
			missed = append(missed, Path(path))
		}
	}
	return missed
}

func (w *world) reach(p Path) { w.result.Paths[p]++ }

func (w *world) reachSync(mode core.SyncMode) {
	w.reach(map[core.SyncMode]Path{core.Diff: syncDiff, core.Trunc: syncTrunc, core.TruncDiff: syncTruncDiff, core.Snapshot: syncSnap}[mode])
}

// A logReader learns of paths from what a node logs, as an operator would.
type logReader struct{ node *node }

func (logReader) Enabled(context.Context, slog.Level) bool { return true }
func (r logReader) WithAttrs([]slog.Attr) slog.Handler     { return r }
func (r logReader) WithGroup(string) slog.Handler          { return r }

func (r logReader) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	record.Attrs(func(a slog.Attr) bool {
		line += fmt.Sprintf(" %s=%v", a.Key, a.Value)
		return true
	})
	w := r.node.world
	w.tracef(r.node, "log: %s", line)
	for _, sign := range []struct {
		text string
		path Path
	}{
		{string(core.RollingOver), rollover}, {string(core.Admitting), admission}, {"handed over", handOver},
		{string(core.Changing), votersChanged}, {"no longer a voter", leaderRemoved},
		{"disk has stalled", stalledDisk}, {"unfinished write", tornTail}, {"damaged data", repair},
		{string(core.NewDiskID), diskRenewed}, {"has been rolled back", rollbackNoticed}, {string(core.Rebootstrapped), regrouped},
		{string(core.NewAddress), addressRecorded}, {string(core.Repaired), damageRepaired}, {string(core.RaisingVersion), versionRaised},
	} {
		if strings.Contains(line, sign.text) {
			w.reach(sign.path)
		}
	}
	if strings.Contains(line, string(core.DigestMismatch)) {
		w.failf(10, "node %d: %s", r.node.id, line)
	}
	return nil
}
