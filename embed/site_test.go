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

const (
	// patience is far longer than any election, admission or redial takes.
	patience = 30 * time.Second
	// moment is long enough for news to reach every node.
	moment = 2 * time.Second
)

// A site is a network on which a test starts machines by hand, as an operator does.
type site struct {
	*testing.T
	network *transport.Network
	dynamic bool
}

func onSite(t *testing.T, dynamic bool, story func(*site)) {
	synctest.Test(t, func(t *testing.T) { story(&site{t, transport.NewNetwork(), dynamic}) })
}

// onBothSites runs a story with static and with dynamic membership.
func onBothSites(t *testing.T, story func(*site)) {
	t.Run("static", func(t *testing.T) { onSite(t, false, story) })
	t.Run("dynamic", func(t *testing.T) { onSite(t, true, story) })
}

// listOf returns Peers such as {1: "a1", 2: "a2"}.
func listOf(prefix string, ids ...int) map[int]string {
	peers := map[int]string{}
	for _, id := range ids {
		peers[id] = fmt.Sprint(prefix, id)
	}
	return peers
}

// A machine is a node with what it starts from. A story may change the fields between starts.
type machine struct {
	*embed.Node
	site  *site
	id    int
	addr  string // also its host's name
	peers map[int]string
	disk  *txnlog.MemFS
	dir   string // a real directory, instead of disk
	tune  func(*embed.Config)
}

// machine returns a blank one that has not started. If peers omits it, it is an observer.
func (s *site) machine(id int, peers map[int]string) *machine {
	addr := cmp.Or(peers[id], fmt.Sprint("observer", id))
	return &machine{site: s, id: id, addr: addr, peers: peers, disk: txnlog.NewMemFS()}
}

// machines returns a blank machine for each of peers, by ascending id.
func (s *site) machines(peers map[int]string) (all []*machine) {
	for _, id := range slices.Sorted(maps.Keys(peers)) {
		all = append(all, s.machine(id, peers))
	}
	return all
}

// found starts the machines for the first time, and has the last one lead and write /kept.
func (s *site) found(all ...*machine) {
	s.Helper()
	s.start(all...)
	s.wantReady(all...)
	time.Sleep(moment) // for the voters to tell the leader whom they hear
	leader := all[len(all)-1]
	require.NoError(s, leader.HandOver(s.within(patience), leader.id))
	leader.write("/kept")
	time.Sleep(moment)
}

// three founds the voters 1, 2 and 3 at a1, a2 and a3. Node 3 leads.
func (s *site) three() (n1, n2, n3 *machine) {
	s.Helper()
	all := s.machines(listOf("a", 1, 2, 3))
	s.found(all...)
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

// start restarts a machine that runs.
func (m *machine) start() *machine {
	m.site.Helper()
	m.stop()
	cfg := embed.Config{
		ID: m.id, Peers: maps.Clone(m.peers), Observer: m.peers[m.id] == "", DynamicMembership: m.site.dynamic, Dir: m.dir,
		Transport: ownWildcard{m.site.network.Host(m.addr), m.addr},
		Logger:    slog.New(slog.NewTextHandler(m.site.Output(), nil)).With("at", m.addr),
	}
	if m.dir == "" {
		cfg.FS = m.disk
	}
	if m.tune != nil {
		m.tune(&cfg)
	}
	node, err := embed.Start(cfg)
	require.NoError(m.site, err)
	m.site.Cleanup(func() { node.Close() })
	m.Node = node
	return m
}

// ownWildcard binds the wildcard address at the host's own.
type ownWildcard struct {
	transport.Transport
	addr string
}

func (w ownWildcard) Listen(addr string) (net.Listener, error) {
	if addr == wildcard {
		addr = w.addr
	}
	return w.Transport.Listen(addr)
}

// startWith starts a machine with another list, at the address that the list gives it.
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

// crash stops a machine without a word to its peers.
func (m *machine) crash() {
	m.site.network.Unplug(m.addr)
	image := m.disk.AfterCrash(nil)
	m.stop()
	m.disk = image
}

func (m *machine) loseDisk() {
	m.stop()
	m.disk = txnlog.NewMemFS()
	time.Sleep(moment)
}

// cloneOn returns a machine with the same configuration on another disk. It has not started.
func (m *machine) cloneOn(disk *txnlog.MemFS) *machine {
	clone := *m
	clone.Node = nil
	clone.disk = disk
	return &clone
}

func (m *machine) connect() *client.Client {
	m.site.Helper()
	c, err := m.Connect(m.site.within(patience))
	require.NoError(m.site, err, "node %d at %s", m.id, m.addr)
	return c
}

func (m *machine) write(paths ...string) {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	for _, path := range paths {
		mustCreate(m.site.T, m.site.within(patience), c, path)
	}
}

func (m *machine) has(path string) bool {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	return present(m.site.T, m.site.within(patience), c, path)
}

// token takes a lock, and returns its fencing token.
func (m *machine) token() int64 {
	m.site.Helper()
	c := m.connect()
	defer c.Close()
	hold, err := recipe.Lock(m.site.within(patience), c, "/fenced")
	require.NoError(m.site, err)
	require.NoError(m.site, hold.Release())
	return hold.Zxid
}

// addresses returns what Members shows of the voters, in the form of Peers.
func (m *machine) addresses() map[int]string {
	peers := map[int]string{}
	for _, member := range m.Members().Members {
		if !member.Observer {
			peers[member.ID] = member.Addr
		}
	}
	return peers
}

// request asks for the voters in peers.
func (m *machine) request(peers map[int]string) error {
	_, err := m.ChangeMembers(m.site.within(patience), func(embed.Membership) (members []embed.Member, _ error) {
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
