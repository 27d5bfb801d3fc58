package zab_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zab/core"
)

func TestFollowerThatIsBehindGetsDiff(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		away := e.followers()[0]
		e.commit(away, "a")
		e.crash(away)
		e.commit(e.leader(), "b", "c")

		back := e.start(away.id)

		e.wantEverywhere("a", "b", "c")
		require.Equal(e, "DIFF", back.Status().LastSync)
	})
}

// leaveUncommitted makes the leader log a record that no other node gets, crashes it, and lets the others elect a new
// leader. It returns the old leader.
func (e *ensemble) leaveUncommitted(entry string) (old *node) {
	old = e.leader()
	e.isolate(old)
	e.propose(old, entry)
	e.crash(old)
	e.network.Heal()
	e.settle()
	return old
}

func TestOldLeaderWithAnUncommittedTailGetsTrunc(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "a")
		old := e.leaveUncommitted("lost")

		back := e.start(old.id)

		e.wantEverywhere("a")
		require.Equal(e, "TRUNC", back.Status().LastSync)
	})
}

func TestOldLeaderWhoseTailLiesInsideTheNewHistoryGetsTruncAndDiff(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "a")
		old := e.leaveUncommitted("lost")
		e.commit(e.leader(), "b")

		back := e.start(old.id)

		e.wantEverywhere("a", "b")
		require.Equal(e, "TRUNC+DIFF", back.Status().LastSync)
	})
}

func TestFollowerThatIsFarBehindGetsSnap(t *testing.T) {
	smallChunks := func(e *ensemble) { e.limits.BatchBytes = 100 }
	scenario(t, 3, func(e *ensemble) {
		away := e.followers()[0]
		e.crash(away)
		entries := numbered(205)
		e.commit(e.leader(), entries...)

		back := e.start(away.id)

		e.wantEverywhere(entries...)
		require.Equal(e, "SNAP", back.Status().LastSync)

		e.crash(back)
		e.start(back.id)
		e.wantEverywhere(entries...)
	}, snapshotEvery(10), smallChunks)
}

func TestFollowerBehindTheCacheGetsRecordsFromDisk(t *testing.T) {
	smallLimits := func(e *ensemble) {
		e.limits = core.Limits{Counter: 1 << 20, BatchBytes: 1 << 10, WindowBytes: 4 << 10, CacheBytes: 8 << 10}
	}
	scenario(t, 3, func(e *ensemble) {
		slow := e.followers()[0]
		slow.hooks.Pause()
		entries := numbered(100)
		for i := range entries {
			entries[i] += strings.Repeat(".", 1<<10)
		}
		e.commit(e.leader(), entries...)
		require.Empty(e, slow.all())

		slow.hooks.Resume()

		e.wantEverywhere(entries...)
	}, smallLimits)
}
