// Command hcraft measures hashicorp/raft over raft-wal with a map FSM.
package main

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/mapsm"
)

var (
	commitTimeout = flag.Duration("commit-timeout", 5*time.Millisecond,
		"how long replication may sit idle; no effect on elections")
	rpcsInFlight = flag.Int("rpcs", 2, "AppendEntries in flight per follower")
)

func main() {
	harness.Main(harness.Store{Name: "hcraft", Start: start, Caveats: map[string]string{
		harness.Linear: "a weaker promise: VerifyLeader may count a heartbeat sent before the read began",
		harness.Local:  mapsm.Caveat,
	}})
}

type node struct {
	*raft.Raft
	state     *mapsm.Map
	log       *wal.WAL
	transport *raft.NetworkTransport
	readTerm  atomic.Uint64 // the last term in which Raft.Barrier succeeded
}

type ensemble []*node

func start(nodes []harness.Node) (harness.Ensemble, error) {
	var members raft.Configuration
	for _, n := range nodes {
		server := raft.Server{ID: raft.ServerID(n.Addr), Address: raft.ServerAddress(n.Addr)}
		members.Servers = append(members.Servers, server)
	}
	e := make(ensemble, len(nodes))
	return e, harness.Parallel(len(nodes), func(i int) (err error) {
		e[i], err = startNode(nodes[i], members)
		return err
	})
}

func startNode(at harness.Node, members raft.Configuration) (n *node, err error) {
	quiet := hclog.NewNullLogger()
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(at.Addr)
	c.Logger = quiet
	c.BatchApplyCh = true
	c.MaxAppendEntries = 1024
	c.CommitTimeout = *commitTimeout
	c.NoLegacyTelemetry = true

	n = &node{state: mapsm.New()}
	dir := filepath.Join(at.Dir, "wal")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if n.log, err = wal.Open(dir, wal.WithLogger(quiet)); err != nil {
		return nil, err
	}
	cache, err := raft.NewLogCache(8192, n.log) // twice the default number of writes in flight (-window)
	if err != nil {
		return nil, err
	}
	snaps, err := raft.NewFileSnapshotStoreWithLogger(at.Dir, 1, quiet)
	if err != nil {
		return nil, err
	}
	n.transport, err = raft.NewTCPTransportWithConfig(at.Addr, nil, &raft.NetworkTransportConfig{
		Logger: quiet, MaxPool: 8, MaxRPCsInFlight: *rpcsInFlight,
		Timeout: 10 * time.Second, MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return nil, err
	}
	if err := raft.BootstrapCluster(c, cache, n.log, snaps, n.transport, members); err != nil {
		return nil, err
	}
	n.Raft, err = raft.NewRaft(c, fsm{n.state}, cache, n.log, snaps, n.transport)
	return n, err
}

func (e ensemble) leader() (int, error) {
	for i, n := range e {
		if n.State() == raft.Leader {
			return i, nil
		}
	}
	return 0, harness.ErrNoLeader
}

func (e ensemble) Put(key string, value []byte) error {
	i, err := e.leader()
	if err != nil {
		return err
	}
	return e[i].Apply(mapsm.Command(key, value), 0).Error()
}

type pending struct{ raft.Future }

func (p pending) Wait() error { return p.Error() }

func (e ensemble) PutAsync(key string, value []byte) (harness.Pending, error) {
	i, err := e.leader()
	if err != nil {
		return nil, err
	}
	return pending{e[i].Apply(mapsm.Command(key, value), 0)}, nil
}

func (e ensemble) Get(i int, key string) ([]byte, error) { return e[i].state.Get(key), nil }

// LinearGet calls Barrier once per term, so that the leader has applied the entries of earlier terms. It calls
// VerifyLeader for every read.
func (e ensemble) LinearGet(key string) ([]byte, error) {
	i, err := e.leader()
	if err != nil {
		return nil, err
	}
	n := e[i]
	if term := n.CurrentTerm(); n.readTerm.Load() != term {
		if err := n.Barrier(0).Error(); err != nil {
			return nil, err
		}
		n.readTerm.Store(term)
	}
	if err := n.VerifyLeader().Error(); err != nil {
		return nil, err
	}
	return n.state.Get(key), nil
}

func (n *node) stop() error {
	done := n.Shutdown()
	n.transport.CloseStreams()
	return done.Error() // this also closes the listener
}

func (e ensemble) KillLeader() (int, error) {
	i, err := e.leader()
	if err != nil {
		return 0, err
	}
	return i, e[i].stop()
}

func (e ensemble) Close() error {
	stopped := harness.Parallel(len(e), func(i int) error { return e[i].stop() })
	return errors.Join(stopped, harness.Parallel(len(e), func(i int) error { return e[i].log.Close() }))
}

type fsm struct{ state *mapsm.Map }

var _ raft.BatchingFSM = fsm{}

func (f fsm) Apply(l *raft.Log) any { return f.ApplyBatch([]*raft.Log{l})[0] }

func (f fsm) ApplyBatch(logs []*raft.Log) []any {
	f.state.Lock()
	for _, l := range logs {
		if l.Type == raft.LogCommand {
			f.state.Apply(l.Data)
		}
	}
	f.state.Unlock()
	return make([]any, len(logs))
}

func (f fsm) Snapshot() (raft.FSMSnapshot, error) { return snapshot{f.state.Snapshot()}, nil }
func (f fsm) Restore(r io.ReadCloser) error       { return f.state.Restore(r) }

type snapshot struct{ mapsm.Snapshot }

func (s snapshot) Release() {}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.Save(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
