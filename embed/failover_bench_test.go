package embed_test

import (
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// A realEnsemble has default settings, loopback TCP, real disks and the real clock.
type realEnsemble struct {
	nodes     map[int]*embed.Node
	hooks     map[int]*hooks.Hooks
	snapshots atomic.Int64
}

func startRealEnsemble(b *testing.B) *realEnsemble {
	e := &realEnsemble{nodes: map[int]*embed.Node{}, hooks: map[int]*hooks.Hooks{}}
	peers := map[int]string{}
	for id := 1; id <= 3; id++ {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(b, err)
		peers[id] = listener.Addr().String()
		e.hooks[id] = &hooks.Hooks{Transport: reservedPort{listener: listener}}
	}
	fs := faultfs.Wrap(txnlog.OS(), func(op faultfs.Op, path string) error {
		if op == faultfs.Rename && strings.Contains(path, "snapshot-") {
			e.snapshots.Add(1)
		}
		return nil
	})
	for id := range peers {
		node, err := embed.Start(embed.Config{
			ID: id, Peers: peers,
			Transport: e.hooks[id], FS: fs, Dir: b.TempDir(), Logger: slog.New(slog.DiscardHandler),
		})
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, node.Close()) })
		e.nodes[id] = node
	}
	return e
}

func (e *realEnsemble) connect(b *testing.B, id int) *client.Client {
	c, err := e.nodes[id].Connect(b.Context())
	require.NoError(b, err)
	return c
}

// BenchmarkSilentLeader measures the time from freezing the leader until a write through a follower completes.
func BenchmarkSilentLeader(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		e := startRealEnsemble(b)
		for id := range e.nodes {
			e.connect(b, id)
		}
		id := e.nodes[1].Status().Leader
		c := e.connect(b, id%3+1)
		b.StartTimer()

		e.hooks[id].Pause()
		_, err := c.Create(b.Context(), "/next", nil)

		b.StopTimer()
		require.NoError(b, err)
		e.hooks[id].Resume()
		for _, node := range e.nodes {
			require.NoError(b, node.Close())
		}
		b.StartTimer()
	}
}

// In BenchmarkSaturation, each node keeps 4,096 writes of 100 bytes in flight, spread over 200,000 znodes. The benchmark
// fails if the load causes an election. Run it with -benchtime 10m.
func BenchmarkSaturation(b *testing.B) {
	const keys, window = 200_000, 4096
	e := startRealEnsemble(b)
	value := make([]byte, 100)
	paths := make([]string, keys)
	created := make([]*client.Pending[string], keys)
	loader := e.connect(b, 1)
	for i := range paths {
		paths[i] = fmt.Sprintf("/key-%011d", i)
		created[i] = loader.CreateAsync(b.Context(), paths[i], value)
	}
	_, err := created[keys-1].Wait(b.Context())
	require.NoError(b, err)
	epoch := e.nodes[1].Status().Epoch

	var writes atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	for id := range e.nodes {
		c := e.connect(b, id)
		writers.Go(func() {
			inFlight := make([]*client.Pending[tree.Stat], window)
			for i := 0; !stop.Load(); i++ {
				if p := inFlight[i%window]; p != nil {
					if _, err := p.Wait(b.Context()); !assert.NoError(b, err) {
						return
					}
					writes.Add(1)
				}
				inFlight[i%window] = c.SetAsync(b.Context(), paths[i*7919%keys], value, tree.AnyVersion)
			}
			assert.Equal(b, client.Connected, c.State())
		})
	}
	for b.Loop() {
		time.Sleep(100 * time.Millisecond)
	}
	stop.Store(true)
	writers.Wait()
	require.Equal(b, epoch, e.nodes[1].Status().Epoch, "there was an election")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(writes.Load())/b.Elapsed().Seconds(), "writes/s")
	b.ReportMetric(float64(e.snapshots.Load()), "snapshots")
}
