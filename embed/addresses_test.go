package embed_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

const wildcard = "0.0.0.0:2888"

// A fleet simulates three Kubernetes pods. A pod's name resolves only while the test has given it an address.
type fleet struct {
	*testing.T
	network  *transport.Network
	resolved sync.Map // maps a name to its address on the network
	disks    [4]*txnlog.MemFS
	nodes    [4]*embed.Node
}

func onFleet(t *testing.T, test func(*fleet)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{T: t, network: transport.NewNetwork()}
		for id := range f.disks {
			f.disks[id] = txnlog.NewMemFS()
		}
		test(f)
	})
}

func podName(id int) string { return fmt.Sprintf("pod%d:2888", id) }

// A pod is one node's transport. It resolves names through the fleet.
type pod struct {
	*fleet
	host transport.Transport
	name string
}

func (f *fleet) resolve(name string) (string, error) {
	target, ok := f.resolved.Load(name)
	if !ok {
		return "", &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	}
	return target.(string), nil
}

func (p pod) Listen(addr string) (net.Listener, error) {
	if addr == wildcard {
		addr = p.name
	}
	target, err := p.resolve(addr)
	if err != nil {
		return nil, err
	}
	return p.host.Listen(target)
}

func (p pod) Dial(ctx context.Context, addr string) (net.Conn, error) {
	assert.NotEqual(p, wildcard, addr, "a wildcard is for binding only")
	target, err := p.resolve(addr)
	if err != nil {
		return nil, err
	}
	return p.host.Dial(ctx, target)
}

func (f *fleet) start(id int, change func(*embed.Config)) {
	cfg := embed.Config{
		ID: id, Peers: map[int]string{1: podName(1), 2: podName(2), 3: podName(3)}, FS: f.disks[id],
		Transport: pod{f, f.network.Host(podName(id)), podName(id)},
	}
	change(&cfg)
	f.nodes[id] = start(f.T, cfg)
}

func (f *fleet) wantReady() {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), 10*time.Second)
	defer cancel()
	for _, node := range f.nodes[1:] {
		require.NoError(f, node.Ready(ctx))
	}
}

func TestNodesThatEachListThemselvesByAWildcardFormOneEnsembleAndRejoinIt(t *testing.T) {
	for _, dynamic := range []bool{false, true} {
		onFleet(t, func(f *fleet) {
			ownLine := func(cfg *embed.Config) {
				cfg.Peers[cfg.ID] = wildcard
				cfg.DynamicMembership = dynamic
			}
			for id := 1; id <= 3; id++ {
				f.resolved.Store(podName(id), fmt.Sprint("address", id))
				f.start(id, ownLine)
			}
			f.wantReady()
			for id := 1; id <= 3; id++ {
				require.NoError(f, f.nodes[id].Close())
				f.start(id, ownLine)
				f.wantReady()
				mustCreate(f.T, f.Context(), connect(f.T, f.nodes[id]), fmt.Sprint("/", id))
			}
			for id := 1; id <= 3; id++ {
				require.True(f, znodeExists(f.T, f.Context(), connect(f.T, f.nodes[1]), fmt.Sprint("/", id)))
			}
		})
	}
}

func TestNamesAreResolvedAgainAtEveryBindAndDial(t *testing.T) {
	onFleet(t, func(f *fleet) {
		for id := 1; id <= 3; id++ {
			f.start(id, func(*embed.Config) {})
		}
		time.Sleep(10 * time.Second)
		for id := 1; id <= 3; id++ {
			f.resolved.Store(podName(id), fmt.Sprint("address", id))
		}
		f.wantReady()

		// Node 1 moves and has wrong names for its peers, so they must resolve its name again to find it.
		require.NoError(f, f.nodes[1].Close())
		f.resolved.Store(podName(1), "elsewhere")
		f.start(1, func(cfg *embed.Config) { cfg.Peers[2], cfg.Peers[3] = "unknown2:2888", "unknown3:2888" })
		f.wantReady()
	})
}

func TestPortThatIsTakenOnceItsNameResolvesEndsTheNode(t *testing.T) {
	onFleet(t, func(f *fleet) {
		f.start(1, func(*embed.Config) {})
		_, err := f.network.Host("squatter").Listen("taken")
		require.NoError(f, err)
		f.resolved.Store(podName(1), "taken")
		time.Sleep(time.Second)
		require.ErrorContains(f, f.nodes[1].Err(), "listening for peers")
	})
}
