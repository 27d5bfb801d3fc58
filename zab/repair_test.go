package zab_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/zab"
)

func (e *ensemble) diskIDs() map[int]uint64 {
	e.Helper()
	ids := map[int]uint64{}
	for id, n := range e.nodes {
		ids[id] = e.wantUndamaged(n)
	}
	return ids
}

func (e *ensemble) wantAllRepaired(diskIDs map[int]uint64) {
	e.Helper()
	for id, n := range e.nodes {
		e.wantRepaired(n, diskIDs[id])
	}
}

func (e *ensemble) handOverTo(id int) {
	e.Helper()
	require.NoError(e, e.nodes[id].HandOverTo(e.within(time.Minute), id))
	e.settle()
}

// smallCache makes a leader read its log for a follower that is behind.
func smallCache(e *ensemble) { e.limits.CacheBytes = 1 }

func TestCorruptionFoundAtStartIsRepairedWithoutAnElection(t *testing.T) {
	for kind, corrupt := range corruptions {
		t.Run(kind, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				entries := e.fillDisks()
				victim := e.followers()[0]
				diskID := e.wantUndamaged(victim)
				epoch := victim.Status().Epoch
				e.crash(victim)

				corrupt(e, victim)
				back := e.start(victim.id)

				e.wantEverywhere(entries...)
				e.wantRepaired(back, diskID)
				require.Equal(e, epoch, back.Status().Epoch)
			}, snapshotEvery(10))
		})
	}
}

func TestNodesWithDifferentDamageRepairEachOther(t *testing.T) {
	for name, damage := range map[string]map[int][]string{
		"two nodes, and the third is down":  {1: {"entry 2"}, 2: {"entry 5"}},
		"all three":                         {1: {"entry 2"}, 2: {"entry 4"}, 3: {"entry 6"}},
		"each record is intact on only one": {1: {"entry 2", "entry 4"}, 2: {"entry 4", "entry 6"}, 3: {"entry 2", "entry 6"}},
		"neighbouring records":              {1: {"entry 2", "entry 3"}, 2: {"entry 3", "entry 4"}, 3: {"entry 2", "entry 4"}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				entries := numbered(9)
				e.commit(e.leader(), entries...)
				diskIDs := e.diskIDs()
				e.crash(e.nodes[1], e.nodes[2], e.nodes[3])

				for id, records := range damage {
					for _, record := range records {
						e.corruptRecord(e.nodes[id], record)
					}
					e.start(id)
				}

				e.wantEverywhere(entries...)
				for id := range damage {
					e.wantRepaired(e.nodes[id], diskIDs[id])
				}
				e.commit(e.leader(), "after")
			})
		})
	}
}

func TestLeaderWithACorruptRecordStillSynchronisesAFollowerOnANewDisk(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, renewed := e.leader(), e.followers()[0]
		entries := numbered(9)
		e.commit(leader, entries...)
		diskID := e.wantUndamaged(leader)

		e.corruptRecord(leader, "entry 4")
		e.wipe(renewed)
		back := e.start(renewed.id)

		e.wantEverywhere(entries...)
		require.True(e, back.Status().Voter)
		e.wantRepaired(leader, diskID)
	}, smallCache)
}

func TestDamagedNodeStillVotesSoASecondFaultLeavesAQuorum(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, victim, healthy := e.leader(), e.followers()[0], e.followers()[1]
		e.commit(leader, "first", "second", "third")
		e.crash(victim)
		e.corruptRecord(victim, "second")
		e.wipe(leader)

		back := e.start(victim.id)
		release := e.stall(back, "incomplete-") // keeps the repair from finishing
		e.commit(healthy, "fourth")
		require.True(e, back.Status().Damaged)

		release(nil)
		e.wantEverywhere("first", "second", "third", "fourth")
	})
}

func TestDamageThatHidesAMembershipChangeDoesNotBringBackTheOldVoters(t *testing.T) {
	dynamic := func(e *ensemble) { e.configure = func(cfg *zab.Config) { cfg.DynamicMembership = true } }
	scenario(t, 3, func(e *ensemble) {
		// Node 2 misses the change from {1, 2, 3} to {1, 3, 4}, and node 1 cannot read it.
		victim, removed := e.nodes[1], e.nodes[2]
		e.start(4)
		e.handOverTo(3)
		e.crash(removed)
		members, err := e.leader().ChangeMembers(e.within(time.Minute), func(zab.Membership) ([]zab.Member, error) {
			return []zab.Member{{ID: 1, Addr: host(1)}, {ID: 3, Addr: host(3)}, {ID: 4, Addr: host(4)}}, nil
		})
		require.NoError(e, err)
		e.commit(e.leader(), "first", "second")
		diskID := e.wantUndamaged(victim)
		e.crash(victim)
		for path, _ := e.findRecord(victim, host(4)); path != ""; path, _ = e.findRecord(victim, host(4)) {
			e.corruptRecord(victim, host(4))
		}

		e.isolate(victim, removed)
		back := e.start(victim.id)
		e.start(removed.id)
		e.commit(e.nodes[3], "third")
		_, err = back.Link(e.within(time.Minute))
		require.ErrorContains(e, err, "this node's data is damaged")
		require.Equal(e, zab.Looking, e.nodes[2].Status().Role)

		e.crash(e.nodes[2])
		e.network.Heal()
		e.wantEverywhere("first", "second", "third")
		e.wantRepaired(back, diskID)
		require.Equal(e, members, back.Members())
	}, dynamic)
}

func TestDamagedTailThatNeverCommittedIsTruncatedByTheNextLeader(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leader()
		e.commit(old, "first")
		diskID := e.wantUndamaged(old)
		e.isolate(old)
		e.propose(old, "stranded")
		e.propose(old, "behind it")
		e.crash(old)
		e.network.Heal()
		e.settle()
		e.commit(e.leader(), "second")

		e.corruptRecord(old, "stranded")
		back := e.start(old.id)

		e.wantEverywhere("first", "second")
		e.wantRepaired(back, diskID)
		require.Equal(e, "TRUNC+DIFF", back.Status().LastSync)
	})
}

func TestEnsembleWaitsAndSaysWhyWhenACommittedRecordIsDamagedEverywhere(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "first", "second", "third")
		e.crash(e.nodes[1], e.nodes[2], e.nodes[3])
		path, offset := e.findRecord(e.nodes[1], "second")
		for id := range e.peers {
			e.corruptRecord(e.nodes[id], "second")
			e.start(id)
		}

		for _, n := range e.nodes {
			err := n.Ready(e.within(20 * time.Second))
			require.ErrorContains(e, err, "this node's data is damaged, and no reachable peer has supplied the missing part")
			require.ErrorContains(e, err, "data/log-")
			require.True(e, n.Status().Damaged)
			require.NotContains(e, n.all(), "third")
		}

		// No node has discarded anything, so restoring one good copy of the record is enough.
		e.crash(e.nodes[1])
		e.flipBit(e.nodes[1], path, offset)
		e.start(1)
		e.wantEverywhere("first", "second", "third")
	})
}

func TestStandaloneNodeStartsAndRepairsItselfWhenOnlySnapshotsAreCorrupt(t *testing.T) {
	for _, kind := range []string{"the older snapshot", "the newest snapshot", "all snapshots"} {
		t.Run(kind, func(t *testing.T) {
			scenario(t, 1, func(e *ensemble) {
				entries := e.fillDisks()
				victim := e.leader()
				diskID := e.wantUndamaged(victim)
				e.crash(victim)

				corruptions[kind](e, victim)
				back := e.start(victim.id)

				e.wantEverywhere(entries...)
				e.wantRepaired(back, diskID)
			}, snapshotEvery(10))
		})
	}
}
