package zab_test

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/zab"
)

const mib = 1 << 20

// largeEntries returns entries of one MiB each.
func largeEntries(count int) (entries []string) {
	for range count {
		entries = append(entries, strings.Repeat("x", mib))
	}
	return entries
}

// A carelessMachine has a WriteTo that ignores or replaces the error of a failed write.
type carelessMachine struct {
	zab.StateMachine
	result error // what WriteTo returns after a failed write
}

func (m carelessMachine) Snapshot() io.WriterTo { return m }

func (m carelessMachine) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(make([]byte, 2*mib))
	if err != nil {
		return int64(n), m.result
	}
	return int64(n), nil
}

func TestFullDiskStopsNoNodeWhoseSnapshotHidesTheError(t *testing.T) {
	for name, result := range map[string]error{"ignored": nil, "replaced": errors.New("cannot encode")} {
		t.Run(name, func(t *testing.T) {
			scenario(t, 1, func(e *ensemble) {
				n := e.leader()
				writes := 0
				n.onDisk(func(op faultfs.Op, path string) error {
					if op != faultfs.Write || !strings.Contains(path, "incomplete") {
						return nil
					}
					writes++
					if writes == 1 {
						return nil // the file's header fits
					}
					return syscall.ENOSPC
				})
				e.commit(n, "a", "b", "c")
				e.settle()
				require.NoError(e, n.Err())
				require.Greater(e, writes, 1)
			}, snapshotEvery(2), func(e *ensemble) {
				e.wrap = func(_ int, m zab.StateMachine) zab.StateMachine { return carelessMachine{m, result} }
			})
		})
	}
}

func TestLogDoesNotWaitForASnapshotThatKeepsFailing(t *testing.T) {
	scenario(t, 1, func(e *ensemble) {
		// Without Config.StateSize, the node does not know that its state is too large for the free space.
		n := e.leader()
		e.commit(n, largeEntries(18)...)
		n.disk.SetCapacity(n.disk.Used() + mib)
		time.Sleep(time.Second)
		require.NoError(e, n.Commit(e.within(5*time.Second), []byte("fits in the preallocated segment")))
	})
}

// spoilSnapshots overwrites a part of each snapshot on a node's disk.
func (e *ensemble) spoilSnapshots(n *node, offset int64) {
	names, err := n.disk.List("data")
	require.NoError(e, err)
	for _, name := range names {
		if strings.Contains(name, "snap") {
			f, err := n.disk.Open(filepath.Join("data", name))
			require.NoError(e, err)
			_, err = f.WriteAt([]byte("spoilt"), offset)
			require.NoError(e, errors.Join(err, f.Close()))
		}
	}
}

// A restoreSpy calls a function before each Restore.
type restoreSpy struct {
	zab.StateMachine
	before func()
}

func (m restoreSpy) Restore(r io.Reader) error {
	m.before()
	return m.StateMachine.Restore(r)
}

func TestLowDiskTakesNoSnapshotOfAStateWhoseRestoreHasFailed(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, victim := e.leader(), e.followers()[0]
		e.crash(victim)
		e.wrap = func(_ int, m zab.StateMachine) zab.StateMachine {
			return restoreSpy{m, sync.OnceFunc(func() {
				e.isolate(victim) // which delays the repair
				e.spoilSnapshots(victim, 8*mib)
				victim.disk.SetCapacity(victim.disk.Used() + mib)
			})}
		}
		victim = e.start(victim.id)
		e.settle()
		e.commit(leader, "applied before the failed restore")
		e.isolate(victim)
		e.commit(leader, largeEntries(9)...)
		for range 2 { // a follower that has missed two snapshots is sent the second
			e.commit(leader, numbered(12)...)
			e.settle()
		}
		e.network.Heal()
		e.settle()
		require.NoError(e, victim.Err())
		require.True(e, victim.Status().Damaged)

		victim.disk.SetCapacity(0)
		e.network.Heal()
		e.settle()
		require.NoError(e, victim.Ready(e.within(time.Minute)))
		require.Equal(e, leader.Digest(), victim.Digest())
	}, snapshotEvery(12))
}
