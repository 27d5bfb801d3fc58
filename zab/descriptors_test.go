package zab_test

import (
	"io/fs"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/zab"
)

// opsThatNeedADescriptor lists the operations that open a file or a directory on some system.
var opsThatNeedADescriptor = []faultfs.Op{
	faultfs.MkdirAll, faultfs.Lock, faultfs.List, faultfs.Identify, faultfs.Create, faultfs.Open, faultfs.SyncDir,
}

// shortage returns a hook that fails the given operations with errno for the time d, counted from now.
func shortage(errno syscall.Errno, d time.Duration, ops ...faultfs.Op) diskHook {
	ends := time.Now().Add(d)
	return func(op faultfs.Op, path string) error {
		if time.Now().Before(ends) && slices.Contains(ops, op) {
			return &fs.PathError{Op: string(op), Path: path, Err: errno}
		}
		return nil
	}
}

func TestNodesWaitForADescriptor(t *testing.T) {
	for _, op := range opsThatNeedADescriptor {
		t.Run(string(op), func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				// Snapshots, purges, a restart and a transfer all take place during shortages.
				entries := numbered(40)
				away := e.followers()[0]
				e.crash(away)
				for _, n := range e.nodes {
					n.onDisk(shortage(syscall.EMFILE, 3*time.Second, op))
				}
				e.commit(e.leader(), entries[:20]...)
				e.settle()
				e.commit(e.leader(), entries[20:]...)
				e.start(away.id, shortage(syscall.ENFILE, 3*time.Second, op))
				for _, n := range e.nodes {
					n.onDisk(shortage(syscall.ENFILE, 3*time.Second, op))
				}

				e.wantEverywhere(entries...)
				for _, n := range e.nodes {
					require.NoError(e, n.Ready(e.within(time.Second)))
					require.False(e, n.Status().Damaged)
				}
			}, snapshotEvery(5))
		})
	}
}

func TestNodeClosesWhileItWaitsForADescriptor(t *testing.T) {
	scenario(t, 1, func(e *ensemble) {
		n := e.leader()
		n.onDisk(shortage(syscall.EMFILE, time.Hour, opsThatNeedADescriptor...))
		e.commit(n, "a", "b")
		time.Sleep(time.Minute)
		require.NoError(e, n.Err())

		require.NoError(e, n.Close())
		e.start(n.id)
		e.wantEverywhere("a", "b")
	}, snapshotEvery(2))
}

func TestStartGivesUpOnALastingShortageAndKeepsTheData(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "a")
		n := e.followers()[0]
		e.crash(n)
		_, err := e.tryStart(n.id, shortage(syscall.EMFILE, time.Hour, faultfs.Open))
		require.ErrorIs(e, err, syscall.EMFILE)
		require.True(e, e.start(n.id).Status().Voter)
	})
}

// A crowdedTransport cannot listen until the shortage has ended.
type crowdedTransport struct {
	transport.Transport
	ends      time.Time
	listening *atomic.Int32
}

func (c crowdedTransport) Listen(addr string) (net.Listener, error) {
	if time.Now().Before(c.ends) {
		return nil, &net.OpError{Op: "listen", Err: syscall.EMFILE}
	}
	c.listening.Add(1)
	return c.Transport.Listen(addr)
}

func TestNodesListenOnceADescriptorIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble(t, 3)
		var listening atomic.Int32
		e.configure = func(cfg *zab.Config) {
			cfg.Transport = crowdedTransport{cfg.Transport, time.Now().Add(3 * time.Second), &listening}
		}
		for id := range e.peers {
			defer e.start(id).Close()
		}
		e.commit(e.nodes[1], "a")
		e.wantEverywhere("a")
		require.EqualValues(t, 3, listening.Load())
		clear(e.nodes) // the harness cannot kill a node whose transport has been replaced
	})
}
