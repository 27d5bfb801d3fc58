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

// corruptFirstBatch stops a node, flips a bit in the first batch of its log, and returns the path of that file.
func (e *ensemble) corruptFirstBatch(n *node) (path string) {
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
	const offset = 2*4096 + 37 // past the segment's two header blocks and the batch's header
	b := []byte{0}
	_, err = file.ReadAt(b, offset)
	require.NoError(e, err)
	_, err = file.WriteAt([]byte{b[0] ^ 1}, offset)
	require.NoError(e, errors.Join(err, file.Sync(), file.Close()))
	return path
}

// loseMeta crashes a node and deletes the file with its epochs. No peer can repair that, so the node quarantines its
// data.
func (e *ensemble) loseMeta(n *node) {
	e.crash(n)
	require.NoError(e, n.disk.Remove("data/meta"))
}

var dataLosses = map[string]func(e *ensemble, n *node){
	"wiped":       (*ensemble).wipe,
	"quarantined": (*ensemble).loseMeta,
	"damaged":     func(e *ensemble, n *node) { e.corruptFirstBatch(n) },
}

func TestNodeThatLostItsDataIsRepairedAndThenVotes(t *testing.T) {
	for name, loseData := range dataLosses {
		t.Run(name, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				victim := e.followers()[0]
				e.commit(e.leader(), "a", "b")
				loseData(e, victim)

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
func TestNodeThatLostItsDataCannotHelpALaggingNodeWin(t *testing.T) {
	for _, name := range []string{"wiped", "quarantined"} {
		loseData := dataLosses[name]
		t.Run(name, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				leader, victim, behind := e.leader(), e.followers()[0], e.followers()[1]
				e.crash(behind)
				e.commit(leader, "a")
				e.crash(leader)
				loseData(e, victim)

				e.start(victim.id)
				_, err := e.start(behind.id).Link(e.within(time.Minute))
				require.ErrorContains(e, err, "have lost their data")

				e.start(leader.id)
				e.wantEverywhere("a")
			})
		})
	}
}

func TestWipedNodeDoesNotCountTowardsAQuorumUntilItIsAdmitted(t *testing.T) {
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

func TestTwoEmptyNodesDoNotBootstrapASecondEnsemble(t *testing.T) {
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
			e.corruptFirstBatch(e.nodes[id])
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
		path := e.corruptFirstBatch(n)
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
