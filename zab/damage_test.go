package zab_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// rot stops a node and flips a bit in the first batch of its log.
func (e *ensemble) rot(n *node) (path string) {
	require.NoError(e, n.Close())
	e.crash(n)
	names, err := n.disk.List("data")
	require.NoError(e, err)
	for _, name := range names {
		if strings.HasPrefix(name, "log-") && path == "" {
			path = "data/" + name
		}
	}
	file, err := n.disk.Open(path)
	require.NoError(e, err)
	const offset = 2*4096 + 37 // past the two blocks of headers, and the batch's own
	b := []byte{0}
	_, err = file.ReadAt(b, offset)
	require.NoError(e, err)
	_, err = file.WriteAt([]byte{b[0] ^ 1}, offset)
	require.NoError(e, errors.Join(err, file.Sync(), file.Close()))
	return path
}

// loseMeta stops a node and takes away its epochs, which no peer can give back.
func (e *ensemble) loseMeta(n *node) {
	e.crash(n)
	require.NoError(e, n.disk.Remove("data/meta"))
}

var mishaps = map[string]func(e *ensemble, n *node){
	"wiped":     (*ensemble).wipe,
	"set aside": (*ensemble).loseMeta,
	"damaged":   func(e *ensemble, n *node) { e.rot(n) },
}

func TestNodeThatLostItsDataIsRepairedAndThenCounts(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				victim := e.followers()[0]
				e.commit(e.leader(), "a", "b")
				mishap(e, victim)

				back := e.start(victim.id)
				e.wantEverywhere("a", "b")
				require.True(e, back.Status().Voter)

				e.crash(e.leader())
				require.NoError(e, back.Sync(e.within(time.Second)))
			})
		})
	}
}

// ZOOKEEPER-261
func TestNodeThatLostItsDataCannotHelpALaggardWin(t *testing.T) {
	for name, mishap := range map[string]func(*ensemble, *node){"wiped": (*ensemble).wipe, "set aside": (*ensemble).loseMeta} {
		t.Run(name, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				leader, victim, laggard := e.leader(), e.followers()[0], e.followers()[1]
				e.crash(laggard)
				e.commit(leader, "a")
				e.crash(leader)
				mishap(e, victim)

				e.start(victim.id)
				_, err := e.start(laggard.id).Link(e.within(time.Minute))
				require.ErrorContains(e, err, "have lost their data")

				e.start(leader.id)
				e.wantEverywhere("a")
			})
		})
	}
}

func TestWipedNodeIsNoQuorumForTheLeaderThatItCameBackTo(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, victim, other := e.leader(), e.followers()[0], e.followers()[1]
		e.wipe(victim)
		release := e.stall(other, "log-")
		back := e.start(victim.id)
		require.NoError(e, back.Sync(e.within(time.Second)), "it is synchronised")

		require.ErrorIs(e, leader.Commit(e.within(time.Second), []byte("a")), zab.ErrOutcomeUnknown)
		require.False(e, back.Status().Voter)

		release(nil)
		e.wantEverywhere("a")
		require.True(e, back.Status().Voter)
	})
}

// ZOOKEEPER-2172
func TestMembershipThatChangedMeanwhileArrivesByDiffAndBySnap(t *testing.T) {
	for _, every := range []int{0, 5} {
		scenario(t, 5, func(e *ensemble) {
			leader, followers := e.leader(), e.followers()
			away, renewed, spare := followers[0], followers[1], followers[2]
			e.crash(away)
			e.wipe(renewed)
			e.start(renewed.id)
			e.settle()
			e.commit(leader, numbered(20)...)
			back := e.start(away.id)
			e.settle()

			e.crash(leader, spare)

			require.NoError(e, back.Sync(e.within(time.Second)))
			require.True(e, back.Status().Quorum)
		}, snapshotEvery(every))
	}
}

func TestTwoEmptyNodesDoNotFoundASecondEnsemble(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, followers := e.leader(), e.followers()
		e.commit(leader, "a")
		e.isolate(leader)
		for _, n := range followers {
			e.wipe(n)
			e.start(n.id)
		}
		e.settle()
		require.Empty(e, e.inRole(zab.Leading))
	})
}

func TestEnsembleDamagedEverywhereDoesNotComeBackEmpty(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "a")
		for id := range e.peers {
			e.rot(e.nodes[id])
		}
		for id := range e.peers {
			e.start(id)
		}
		_, err := e.nodes[1].Link(e.within(time.Minute))
		require.ErrorContains(e, err, "this node's data is damaged")
	})
}

func TestDamagedStandaloneNodeRefusesToStartAndKeepsItsFiles(t *testing.T) {
	scenario(t, 1, func(e *ensemble) {
		n := e.leader()
		e.commit(n, "a")
		path := e.rot(n)
		before, err := n.disk.List("data")
		require.NoError(e, err)

		_, err = e.tryStart(n.id)

		damage, ok := errors.AsType[*txnlog.DamageError](err)
		require.True(e, ok, err)
		require.Equal(e, path, damage.File)
		require.ErrorContains(e, err, "at offset")
		after, err := n.disk.List("data")
		require.NoError(e, err)
		require.Subset(e, after, before)
		require.NotContains(e, after, "quarantine")
	})
}

func TestLeaderWhoseFsyncFailsEndsAndAcknowledgesNothing(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader := e.leader()
		broken := errors.New("input/output error")
		e.stall(leader, "log-")(broken)

		require.ErrorIs(e, leader.Commit(e.Context(), []byte("a")), zab.ErrOutcomeUnknown)

		<-leader.Done()
		require.ErrorIs(e, leader.Err(), broken)
		synctest.Wait()
		e.commit(e.leader(), "b")
	})
}

func TestLeaderWhoseDiskStallsHandsOver(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leader()
		release := e.stall(old, "log-")
		e.propose(old, "a")

		time.Sleep(2500 * time.Millisecond)
		require.NotEqual(e, old.id, e.leader().id)
		e.commit(e.leader(), "b")

		release(nil)
		e.wantEverywhere("a", "b")
	})
}
