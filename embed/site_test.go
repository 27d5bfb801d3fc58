package embed_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

// longWait is far longer than any election, admission or redial takes.
// TestMain reduces it for -short.
var longWait = 30 * time.Second

const (
	// shortWait is long enough for a change to reach every node.
	shortWait = 2 * time.Second
)

// A site is an in-memory network on which a test starts and stops machines one by one, as an operator would. Unlike
// an embedtest.Cluster, it lets a test give any machine any address, Peers and disk.
type site struct {
	*testing.T
	network *transport.Network
	dynamic bool
}

// onSite runs test on fake time. dynamic is the DynamicMembership of every node.
func onSite(t *testing.T, dynamic bool, test func(*site)) {
	synctest.Test(t, func(t *testing.T) { test(&site{t, transport.NewNetwork(), dynamic}) })
}

// onBothSites runs test once with static and once with dynamic membership.
func onBothSites(t *testing.T, test func(*site)) {
	for i, name := range []string{"static", "dynamic"} {
		// With -short, each test runs on one of the two, and the length of its name decides which.
		if !testing.Short() || len(t.Name())%2 == i {
			t.Run(name, func(t *testing.T) { onSite(t, name == "dynamic", test) })
		}
	}
}

// listOf returns Peers such as {1: "a1", 2: "a2"}.
func listOf(prefix string, ids ...int) map[int]string {
	peers := map[int]string{}
	for _, id := range ids {
		peers[id] = fmt.Sprint(prefix, id)
	}
	return peers
}

// A machine is a node together with the settings and the disk that it starts from. A test may change those between
// starts. Node is nil while the machine is stopped.
type machine struct {
	*embed.Node
	site      *site
	id        int
	addr      string // also the name of its host on the network
	peers     map[int]string
	disk      *txnlog.MemFS
	dir       string              // a real directory, instead of disk
	configure func(*embed.Config) // if set, edits the configuration at each start
}

// machine returns a machine with an empty disk that has not been started. If peers omits id, the machine is an
// observer.
func (s *site) machine(id int, peers map[int]string) *machine {
	addr := cmp.Or(peers[id], fmt.Sprint("observer", id))
	return &machine{site: s, id: id, addr: addr, peers: peers, disk: txnlog.NewMemFS()}
}

// machines returns a new machine for each of peers, in order of id.
func (s *site) machines(peers map[int]string) (all []*machine) {
	for _, id := range slices.Sorted(maps.Keys(peers)) {
		all = append(all, s.machine(id, peers))
	}
	return all
}

// bootstrap starts the machines as a new ensemble, makes the last one the leader, and writes /kept.
func (s *site) bootstrap(all ...*machine) {
	s.Helper()
	s.start(all...)
	s.wantReady(all...)
	time.Sleep(shortWait) // lets the voters report to the leader which peers they hear
	leader := all[len(all)-1]
	require.NoError(s, leader.HandOver(s.within(longWait), leader.id))
	leader.write("/kept")
	time.Sleep(shortWait)
}

// startThree bootstraps the voters 1, 2 and 3 at the addresses a1, a2 and a3. Node 3 is the leader.
func (s *site) startThree() (n1, n2, n3 *machine) {
	s.Helper()
	all := s.machines(listOf("a", 1, 2, 3))
	s.bootstrap(all...)
	return all[0], all[1], all[2]
}

func (s *site) start(all ...*machine) {
	s.Helper()
	for _, m := range all {
		m.start()
	}
}

func (s *site) stop(all ...*machine) {
	s.Helper()
	for _, m := range all {
		m.stop()
	}
}

func (s *site) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), d)
	s.Cleanup(cancel)
	return ctx
}

// start starts the machine. If it is running, start stops it first.
func (m *machine) start() *machine {
	m.site.Helper()
	m.stop()
	cfg := embed.Config{
		ID: m.id, Peers: maps.Clone(m.peers), Observer: m.peers[m.id] == "",
		DynamicMembership: m.site.dynamic, Dir: m.dir,
		Transport: wildcardTransport{m.site.network.Host(m.addr), m.addr},
		Logger:    slog.New(slog.NewTextHandler(m.site.Output(), nil)).With("at", m.addr),
	}
	if m.dir == "" {
		cfg.FS = m.disk
	}
	if m.configure != nil {
		m.configure(&cfg)
	}
	node, err := embed.Start(cfg)
	require.NoError(m.site, err)
	m.site.Cleanup(func() { node.Close() })
	m.Node = node
	return m
}

// A wildcardTransport listens at the host's own address when it is asked to listen at the wildcard.
type wildcardTransport struct {
	transport.Transport
	addr string
}

func (w wildcardTransport) Listen(addr string) (net.Listener, error) {
	if addr == wildcard {
		addr = w.addr
	}
	return w.Transport.Listen(addr)
}

// startWith starts the machine with new Peers, at the address that they list for it.
func (m *machine) startWith(peers map[int]string) *machine {
	m.site.Helper()
	m.peers = peers
	m.addr = cmp.Or(peers[m.id], m.addr)
	return m.start()
}

func (m *machine) stop() {
	m.site.Helper()
	if m.Node != nil {
		require.NoError(m.site, m.Close())
		m.Node = nil
	}
}

// crash stops the machine without notifying its peers, and discards what it had not synced.
func (m *machine) crash() {
	m.site.network.Unplug(m.addr)
	image := m.disk.AfterCrash(nil)
	m.stop()
	m.disk = image
}

func (m *machine) loseDisk() {
	m.stop()
	m.disk = txnlog.NewMemFS()
	time.Sleep(shortWait)
}

// cloneOn returns a machine with the same configuration on another disk. The clone has not been started.
func (m *machine) cloneOn(disk *txnlog.MemFS) *machine {
	clone := *m
	clone.Node = nil
	clone.disk = disk
	return &clone
}

func (m *machine) connect() *client.Client {
	m.site.Helper()
	c, err := m.Connect(m.site.within(longWait))
	require.NoError(m.site, err, "node %d at %s", m.id, m.addr)
	return c
}

func (m *machine) write(paths ...string) {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	for _, path := range paths {
		mustCreate(m.site.T, m.site.within(longWait), c, path)
	}
}

func (m *machine) has(path string) bool {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	return znodeExists(m.site.T, m.site.within(longWait), c, path)
}

// token takes a lock, and returns its fencing token.
func (m *machine) token() int64 {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	hold, err := recipe.Lock(m.site.within(longWait), c, "/fenced")
	require.NoError(m.site, err)
	require.NoError(m.site, hold.Release())
	return hold.Zxid
}

// addresses returns the voters and their addresses according to Members, in the form of Peers.
func (m *machine) addresses() map[int]string {
	peers := map[int]string{}
	for _, member := range m.Members().Members {
		if !member.Observer {
			peers[member.ID] = member.Addr
		}
	}
	return peers
}

// requestVoters calls ChangeMembers to make peers the voters.
func (m *machine) requestVoters(peers map[int]string) error {
	_, err := m.ChangeMembers(m.site.within(longWait), func(embed.Membership) (members []embed.Member, _ error) {
		for id, addr := range peers {
			members = append(members, embed.Member{ID: id, Addr: addr})
		}
		return members, nil
	})
	return err
}

// copyDir copies a real directory, as cp -r does.
func (s *site) copyDir(from string) string {
	s.Helper()
	to := s.TempDir()
	require.NoError(s, os.CopyFS(to, os.DirFS(from)))
	return to
}
