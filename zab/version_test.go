package zab_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/zab"
)

// releases holds the MachineVersion that each node starts with, by id.
type releases map[int]int

func (r releases) install(e *ensemble) {
	e.configure = func(cfg *zab.Config) { cfg.MachineVersion = r[cfg.ID] }
}

// restartAt restarts nodes, one at a time, with another MachineVersion.
func (r releases) restartAt(e *ensemble, version int, ids ...int) {
	e.Helper()
	for _, id := range ids {
		e.crash(e.nodes[id])
		r[id] = version
		e.start(id)
		e.settle()
	}
}

// wantVersion checks the versions in force on every running node.
func (e *ensemble) wantVersion(machine int) {
	e.Helper()
	e.settle()
	for _, n := range e.nodes {
		if n.Err() == nil {
			require.Equal(e, machine, n.Status().MachineVersion, "node %d", n.id)
			require.Equal(e, core.Protocol, n.Status().Version, "node %d", n.id)
		}
	}
}

func TestNewEnsembleStartsAtTheVersionThatAllSupport(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "a")
		e.wantVersion(2)
		e.wantEverywhere("a v2")
	}, releases{1: 2, 2: 3, 3: 4}.install)
}

func TestVersionRisesWhenTheLastVoterIsUpgraded(t *testing.T) {
	for _, voters := range []int{1, 3} {
		r := releases{}
		scenario(t, voters, func(e *ensemble) {
			for id := voters; id > 1; id-- {
				r.restartAt(e, 2, id)
				e.wantVersion(1)
			}
			e.commit(e.leader(), "a")

			r.restartAt(e, 2, 1)

			e.wantVersion(2)
			e.commit(e.leader(), "b")
			e.wantEverywhere("a", "b v2")
		}, r.install)
	}
}

func TestVersionWaitsForAVoterThatIsAwayAndMayComeBackOld(t *testing.T) {
	r := releases{}
	scenario(t, 3, func(e *ensemble) {
		r.restartAt(e, 2, 1)
		e.crash(e.nodes[1])
		r.restartAt(e, 2, 2, 3)
		time.Sleep(time.Minute)
		e.wantVersion(1)

		r.restartAt(e, 1, 1)
		e.commit(e.nodes[1], "a")
		e.wantEverywhere("a")
	}, r.install)
}

func TestVersionWaitsForAListedObserverThatIsOldOrAway(t *testing.T) {
	r := releases{}
	listObserver := func(e *ensemble) {
		e.configure = func(cfg *zab.Config) {
			cfg.MachineVersion = r[cfg.ID]
			cfg.DynamicMembership = true
			cfg.Founders = []zab.Member{
				{ID: 1, Addr: host(1)}, {ID: 2, Addr: host(2)}, {ID: 3, Addr: host(3)}, {ID: 4, Observer: true},
			}
		}
	}
	scenario(t, 3, func(e *ensemble) {
		observer := e.start(4)
		r.restartAt(e, 2, 1, 2, 3)
		e.wantVersion(1)
		require.NoError(e, observer.Err())

		e.crash(observer)
		e.wantVersion(1)

		r.restartAt(e, 2, observer.id)
		e.wantVersion(2)
	}, listObserver)
}

func TestVersionChangesBetweenTheSameTwoRecordsOnEveryNodeAndInEveryReplay(t *testing.T) {
	r := releases{}
	scenario(t, 3, func(e *ensemble) {
		r.restartAt(e, 2, 2, 3)
		e.crash(e.nodes[1])
		r[1] = 2
		e.settle()
		e.commit(e.leader(), "before")

		e.network.SetDelay(host(1), host(e.leader().id), 3*time.Millisecond)
		e.start(1)
		for _, entry := range numbered(1000) {
			e.propose(e.leader(), entry)
			time.Sleep(time.Millisecond)
		}
		e.settle()
		entries := e.leader().all()
		require.Equal(e, "entry 0", entries[1])
		require.Equal(e, "entry 999 v2", entries[1000])
		e.wantEverywhere(entries...)

		r.restartAt(e, 2, 1, 2, 3)
		e.wantEverywhere(entries...)
	}, r.install)
}

func TestVersionComesWithASnapshotFromTheDiskOrFromTheLeader(t *testing.T) {
	r := releases{}
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "before")
		r.restartAt(e, 2, 1, 2, 3)
		restarted, renewed := e.followers()[0], e.followers()[1]
		e.commit(e.leader(), numbered(205)...)
		entries := e.leader().all()

		e.crash(restarted)
		restarted = e.start(restarted.id)
		e.settle()
		e.wipe(renewed)
		renewed = e.start(renewed.id)
		e.settle()
		require.NotZero(e, restarted.restores.Load())
		require.Equal(e, "SNAP", renewed.Status().LastSync)

		e.commit(e.leader(), "after")
		e.wantEverywhere(append(entries, "after v2")...)
		e.wantVersion(2)
	}, r.install, snapshotEvery(10))
}

func TestEmptyNodeThatIsTooOldForItsEnsembleStopsAndSaysSo(t *testing.T) {
	for _, id := range []int{1, 3, 4} { // which end dials may depend on the ids, and 4 is an observer
		t.Run(host(id), func(t *testing.T) {
			r := releases{1: 2, 2: 2, 3: 2, 4: 2}
			scenario(t, 3, func(e *ensemble) {
				e.start(4)
				e.commit(e.leader(), "a")
				e.wipe(e.nodes[id])

				r.restartAt(e, 1, id)

				old := e.nodes[id]
				require.ErrorContains(e, old.Err(), "this node is too old: its ensemble uses protocol 2 and rules 2")
				require.Empty(e, old.all())
				e.commit(e.leader(), "b")

				r.restartAt(e, 2, id)
				require.NoError(e, e.nodes[id].Ready(e.within(time.Second)))
				e.wantEverywhere("a v2", "b v2")
			}, r.install)
		})
	}
}

func TestNodeThatIsTooOldForItsDirectoryRefusesToStartAndSaysSo(t *testing.T) {
	for _, every := range []int{0, 5} {
		t.Run(fmt.Sprint("SnapshotEvery ", every), func(t *testing.T) {
			r := releases{1: 2, 2: 2, 3: 2}
			scenario(t, 3, func(e *ensemble) {
				e.commit(e.leader(), numbered(20)...)
				entries := e.leader().all()
				diskID := e.wantUndamaged(e.nodes[1])
				e.crash(e.nodes[1])

				r[1] = 1
				_, err := e.tryStart(1)
				require.ErrorContains(e, err, "this node is too old")
				require.ErrorContains(e, err, "rules 2")

				r.restartAt(e, 2, 1)
				e.wantEverywhere(entries...)
				e.wantRepaired(e.nodes[1], diskID)
			}, r.install, snapshotEvery(every))
		})
	}
}

// startForeign starts a node of another ensemble, which has one voter and newer rules.
func (e *ensemble) startForeign(id int, peers map[int]string) *node {
	e.Helper()
	e.configure = func(cfg *zab.Config) {
		cfg.Peers = peers
		cfg.Observer = false
		cfg.MachineVersion = 2
	}
	foreign := e.start(id)
	e.configure = nil
	e.settle()
	require.Equal(e, 2, foreign.Status().MachineVersion)
	return foreign
}

func TestNewerEnsembleThatDialsANodeCannotStopIt(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader := e.leader()
		epoch := leader.Status().Epoch
		e.crash(e.startForeign(7, map[int]string{7: host(7)}))

		e.startForeign(7, map[int]string{1: host(1), 2: host(2), 3: host(3), 7: host(7)})

		for id := range e.peers {
			require.NoError(e, e.nodes[id].Err())
			require.Equal(e, 1, e.nodes[id].Status().MachineVersion)
		}
		e.commit(leader, "a")
		require.Equal(e, epoch, leader.Status().Epoch)
	})
}

func TestNewerEnsembleThatTakesOverAVotersAddressCannotStopTheOthers(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, gone, other := e.leader(), e.followers()[0], e.followers()[1]
		e.wipe(gone)
		e.isolate(gone)
		e.startForeign(gone.id, map[int]string{gone.id: host(gone.id)})

		e.network.Heal()
		e.settle()

		require.NoError(e, leader.Err())
		require.NoError(e, other.Err())
		e.commit(leader, "a")
	})
}
