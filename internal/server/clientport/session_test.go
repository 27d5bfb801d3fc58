package clientport_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

func TestHandshakeClampsTheTimeoutAndEchoesTheReadOnlyByte(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		for _, has := range []bool{false, true} {
			c := s.dial("a")
			require.True(s, c.greet(wire.Handshake{Timeout: -time.Second, HasReadOnly: has, ReadOnly: has}))
			require.Equal(s, wire.Handshake{Timeout: time.Second, Session: c.Session, Password: c.Password, HasReadOnly: has}, c.Handshake)
			require.EqualValues(s, 1, c.Session>>56)
			require.Len(s, c.Password, 16)
		}
	})
}

func TestSessionMovesWithItsEphemeralsAndItsOldConnectionEnds(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		old := s.connect("a")
		old.want(ok, auth(acl.Digest, "u:p"))
		old.want(ok, create("/mine", tree.Ephemeral, acl.CreatorAll()))

		moved := s.dial("b")
		require.True(s, moved.greet(old.Handshake))

		require.Equal(s, old.Session, moved.Session)
		old.wantClosed()
		moved.want(noAuth, get("/mine")) // identities belong to the connection
	})
}

func TestWrongPasswordIsCalledExpiredAndHarmsNobody(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		owner, guesser := s.connect("a"), s.dial("a")
		require.True(s, guesser.greet(wire.Handshake{Timeout: timeout, Session: owner.Session, Password: []byte("guess")}))
		require.Equal(s, wire.Handshake{Password: make([]byte, 16)}, guesser.Handshake)
		guesser.wantClosed()
		owner.want(ok, get("/"))
	})
}

func TestClientFromTheFutureIsNotToldThatItHasExpired(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		require.False(s, s.dial("a").greet(wire.Handshake{Timeout: timeout, Session: 7, LastZxid: 1 << 40}))
	})
}

func TestLaggingNodeCatchesUpRatherThanRefuseAResume(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, laggard, _ := s.roles()
		s.peers.SetDelay(leader, laggard, 100*time.Millisecond)
		old := s.connect(leader)
		old.LastZxid = old.call(set("/", []byte("new"))).Zxid

		moved := s.dial(laggard)
		require.True(s, moved.greet(old.Handshake))
		require.Equal(s, "new", moved.call(get("/")).Text())
	})
}

func TestClientOfASurvivorSeesNoElection(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, follower, _ := s.roles()
		c := s.connect(follower)
		const writes = 200
		for i := range writes {
			if c.send(create("/n-", tree.PersistentSequential, acl.Open())); i == writes/2 {
				s.peers.Isolate(leader)
			}
		}
		for i := range writes {
			r := c.receive()
			require.Equal(s, wire.ReplyHeader{Xid: int32(i + 1), Zxid: r.Zxid}, r.ReplyHeader)
		}
		require.Equal(s, "/n-0000000200", c.call(create("/n-", tree.PersistentSequential, acl.Open())).Text())
	})
}

func TestNewClientWaitsThroughAnElection(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, follower, _ := s.roles()
		s.peers.Isolate(leader)
		s.connect(follower).want(ok, get("/"))
	})
}

func TestCutOffNodeAnswersNoPingAndSendsItsClientsAway(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, follower, _ := s.roles()
		c := s.connect(leader)
		require.Equal(s, wire.XidPing, c.call(ping).Xid)

		s.peers.Isolate(leader)
		c.send(ping)

		require.Less(s, c.wantClosed(), 3*time.Second)
		require.False(s, s.dial(leader).greet(c.Handshake))
		moved := s.dial(follower)
		require.True(s, moved.greet(c.Handshake))
		require.Equal(s, c.Session, moved.Session)
	})
}

func TestPingsOrRequestsKeepASessionAndSilenceEndsIt(t *testing.T) {
	for _, signOfLife := range []backend.Request{ping, get("/")} {
		onSite(t, 3, nil, func(s *site) {
			_, follower, _ := s.roles()
			c := s.connect(follower)
			c.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
			for range 10 {
				time.Sleep(timeout / 3)
				c.want(ok, signOfLife)
			}
			lastWord := time.Now()

			require.InDelta(s, timeout*3/4, c.wantClosed(), float64(timeout/10))
			time.Sleep(time.Until(lastWord.Add(timeout - time.Millisecond)))
			require.Equal(s, 1, s.nodes[follower].Status().Sessions)
			time.Sleep(timeout / 4)
			s.connect(follower).want(noNode, get("/mine"))
		})
	}
}

func TestSessionOutlivesItsNodeAndEndsWhenItSaysSo(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, follower, _ := s.roles()
		c := s.connect(leader)
		c.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		require.NoError(s, s.nodes[leader].Close())
		c.wantClosed()

		moved := s.dial(follower)
		require.True(s, moved.greet(c.Handshake))
		moved.want(ok, get("/mine"))
		moved.want(ok, backend.Request{Opcode: zkops.OpCloseSession})
		moved.wantClosed()
		s.connect(follower).want(noNode, get("/mine"))
	})
}

func TestSnapshotFromTheLeaderClosesConnections(t *testing.T) {
	onSite(t, 3, func(c *embed.Config) { c.SnapshotEvery = 5 }, func(s *site) {
		leader, follower, _ := s.roles()
		c, writer := s.connect(follower), s.connect(leader)
		s.peers.Isolate(follower)
		s.peers.Cut(leader, follower)
		for range 30 {
			writer.want(ok, set("/", nil))
			time.Sleep(time.Millisecond)
		}
		s.peers.Heal()

		require.Less(s, c.wantClosed(), time.Second)
		require.NoError(s, s.nodes[follower].Ready(s.Context()))
		require.Equal(s, "SNAP", s.nodes[follower].Status().LastSync)
	})
}

func TestReadOnlyModeServesReadsToThoseWhoAskAndEndsWithTheOutage(t *testing.T) {
	onSite(t, 3, func(c *embed.Config) { c.ClientPort.ReadOnlyMode = true }, func(s *site) {
		before := s.connect("a")
		before.want(ok, auth(acl.Digest, "u:p"))
		before.want(ok, create("/secret", tree.Persistent, acl.CreatorAll()))
		s.peers.Isolate("a")
		before.wantClosed()
		sessions := s.nodes["a"].Status().Sessions
		require.Equal(s, "ro", s.word("a", "isro"))
		require.False(s, s.dial("a").greet(wire.Handshake{Timeout: timeout, HasReadOnly: true}))
		require.False(s, s.dial("a").greet(wire.Handshake{Timeout: timeout, Session: before.Session, HasReadOnly: true, ReadOnly: true}))

		c := s.dial("a")
		require.True(s, c.greet(wire.Handshake{Timeout: timeout, HasReadOnly: true, ReadOnly: true}))
		require.True(s, c.ReadOnly)
		c.want(noAuth, get("/secret"))
		c.want(ok, auth(acl.Digest, "u:p"))
		for range 10 {
			time.Sleep(timeout / 3)
			c.want(ok, ping)
		}
		c.want(ok, get("/secret"))
		c.want(notReadOnly, set("/", nil))
		c.want(notReadOnly, backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: "/"}})
		require.Equal(s, sessions, s.nodes["a"].Status().Sessions)

		s.peers.Heal()
		require.Less(s, c.wantClosed(), time.Second)
	})
}
