package clientport_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func addWatch(path string, mode watch.Mode) backend.Request {
	return backend.Request{Opcode: zkops.OpAddWatch, Mode: mode, Op: tree.Op{Path: path}}
}

func TestMalformedRequestIsAnsweredInItsTurnAndTheConnectionStays(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c, null := s.connect("a"), jute.AppendInt(nil, -1)
		c.send(set("/", nil))
		c.sendRaw(zkops.OpSetData, []byte{0, 0, 0, 9, '/'})
		c.sendRaw(zkops.OpGetData, append(null, 0))
		c.sendRaw(zkops.OpSetData, jute.AppendInt(jute.AppendInt(null, -1), -1))
		c.sendRaw(zkops.OpAddWatch, jute.AppendInt(jute.AppendString(nil, "/"), 2))
		c.sendRaw(zkops.OpMulti, zkops.AppendMultiHeader(nil, zkops.OpDeleteContainer, false, -1))
		c.send(get("/"))
		for i, want := range []wire.Code{ok, marshalling, marshalling, badArguments, marshalling, marshalling, ok} {
			r := c.receive()
			require.Equal(s, int32(i+1), r.Xid)
			require.Equal(s, want, r.Code, "request %d", r.Xid)
		}
	})
}

func TestOpcodesOfTheLogAreUnknownOnTheWire(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		for _, op := range []zkops.Opcode{99, zkops.OpCheck, zkops.OpDeleteContainer, zkops.OpCreateSession, zkops.OpExpireSession, zkops.OpDescribe} {
			c := s.connect("a")
			require.Equal(s, wire.ReplyHeader{Xid: 1, Zxid: -1, Code: unimplemented}, c.callRaw(op, nil).ReplyHeader)
			c.wantClosed()
		}
	})
}

func TestFrameOfABadLengthEndsTheConnectionAndNotTheSession(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxRequestSize = 1000 }, func(s *site) {
		for _, start := range [][]byte{jute.AppendInt(nil, 1001), jute.AppendInt(nil, -1), {0, 0, 0, 1, 0}} {
			c := s.connect("a")
			c.write(start)
			require.Zero(s, c.wantClosed())
			again := s.dial("a")
			require.True(s, again.greet(c.Handshake))
			require.Equal(s, c.Session, again.Session)
		}
	})
}

func TestConnectionWithoutAHandshakeIsClosed(t *testing.T) {
	onSite(t, 1, nil, func(s *site) { require.Equal(s, 10*time.Second, s.dial("a").wantClosed()) })
}

func TestConnectionsPastTheLimitAreClosedUntilOneEnds(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxConns = 2 }, func(s *site) {
		first, _ := s.dial("a"), s.dial("a")
		require.Zero(s, s.dial("a").wantClosed())
		require.NoError(s, first.Close())
		synctest.Wait()
		s.connect("a")
	})
}

func TestEventComesBeforeTheReplyThatCausedItAndGoesWithItsConnection(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		c.want(ok, addWatch("/", watch.Recursive))
		c.want(ok, addWatch("/n", watch.Persistent))

		event := c.call(create("/n", tree.Persistent, acl.Open()))
		kind, path := wire.ReadEvent(&event.Reader)
		require.Equal(s, []any{wire.XidEvent, watch.Created, "/n"}, []any{event.Xid, kind, path})
		require.Equal(s, wire.ReplyHeader{Xid: 3, Zxid: event.Zxid}, c.receive().ReplyHeader, "one event for two watches")

		require.NoError(s, c.Close())
		synctest.Wait()
		require.Zero(s, s.nodes["a"].Status().Watches)
	})
}

func TestTTLNodesCanBeRefused(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.DisableTTL = true }, func(s *site) {
		op := tree.Op{Kind: tree.Create, Path: "/t", ACL: acl.Open(), Mode: tree.TTL, TTL: 1000}
		s.connect("a").want(unimplemented, backend.Request{Opcode: zkops.OpCreateTTL, Op: op})
	})
}

func TestQuotaIsEnforcedAsTheAdmittingNodeSaysOnEveryReplica(t *testing.T) {
	onSite(t, 3, func(c *embed.Config) { c.EnforceQuotas = c.ID == 1 }, func(s *site) {
		strict, lax := s.connect("a"), s.connect("b")
		for _, path := range []string{"/q", "/zookeeper/quota/q", "/zookeeper/quota/q/zookeeper_limits", "/zookeeper/quota/q/zookeeper_stats"} {
			strict.want(ok, create(path, tree.Persistent, acl.Open()))
		}
		strict.want(ok, set("/zookeeper/quota/q/zookeeper_limits", []byte("count=-1,bytes=-1=;byteHardLimit=3;countHardLimit=-1")))

		strict.want(quotaExceeded, set("/q", []byte("four")))
		lax.want(ok, set("/q", []byte("four")))

		time.Sleep(time.Second)
		require.Equal(s, "count=1,bytes=4", strict.call(get("/zookeeper/quota/q/zookeeper_stats")).Text())
		for _, node := range s.nodes {
			require.NoError(s, node.Err())
		}
	})
}

func TestConfigNodeListsTheMembers(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		require.Equal(s, "server.1=a:2888:2888:participant\nserver.2=b:2888:2888:participant\nserver.3=c:2888:2888:participant\nversion=0",
			s.connect("a").call(get(tree.ConfigPath)).Text())
	})
	onSite(t, 1, nil, func(s *site) { require.Equal(s, []byte{}, s.connect("a").call(get(tree.ConfigPath)).Buffer()) })
}

func TestReconfigIsRefusedInZooKeepersOrder(t *testing.T) {
	reconfig := func(c *stockClient, joining string, version int64) wire.Code {
		return c.callRaw(zkops.OpReconfig, jute.AppendLong(jute.AppendInt(jute.AppendInt(jute.AppendString(nil, joining), -1), -1), version)).Code
	}
	const line = "server.999=h:1:2:observer;3"
	enabled := func(c *embed.Config) { c.DynamicMembership, c.SuperDigest = true, acl.DigestIdentity("root:p").ID }
	onSite(t, 3, nil, func(s *site) { require.Equal(s, wire.ReconfigDisabled, reconfig(s.connect("a"), line, -1)) })
	onSite(t, 1, enabled, func(s *site) { require.Equal(s, unimplemented, reconfig(s.connect("a"), "nonsense", 5)) })
	onSite(t, 3, enabled, func(s *site) {
		c := s.connect("a")
		require.Equal(s, badVersion, reconfig(c, "nonsense", 5))
		require.Equal(s, badArguments, reconfig(c, "nonsense", -1))
		require.Equal(s, noAuth, reconfig(c, line, 1<<32))
		c.want(ok, auth(acl.Digest, "root:p"))
		require.Equal(s, badArguments, reconfig(c, line, -1), "the id is over 255")
		require.Equal(s, wire.NewConfigNoQuorum, reconfig(c, "server.4=d:1:2,server.5=e:1:2,server.6=f:1:2", -1))
	})
}

func TestValueOverAMebibyteIsRefusedUnlessTheLimitIsSet(t *testing.T) {
	large := set("/", make([]byte, 1<<20+1))
	onSite(t, 1, nil, func(s *site) { s.connect("a").want(badArguments, large) })
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxRequestSize = 2 << 20 }, func(s *site) { s.connect("a").want(ok, large) })
}

func TestReconfigChangesTheMembersAndAnswersWithThem(t *testing.T) {
	onSite(t, 3, func(c *embed.Config) { c.DynamicMembership, c.SkipACL = true, true }, func(s *site) {
		leader, follower, _ := s.roles()
		c, gone := s.connect(follower), s.nodes[leader].Status().ID
		c.want(ok, addWatch(tree.ConfigPath, watch.Persistent))

		body := jute.AppendString(jute.AppendString(nil, "server.9=z:1:2:observer;z:3"), fmt.Sprint(gone))
		require.Equal(s, wire.XidEvent, c.callRaw(zkops.OpReconfig, jute.AppendLong(jute.AppendInt(body, -1), 1<<32)).Xid)

		text, members := c.receive().Text(), s.nodes[follower].Members()
		require.NotContains(s, text, fmt.Sprintf("server.%d=", gone))
		require.Contains(s, text, fmt.Sprintf("\nserver.9=z:1:2:observer;z:3\nversion=%x", members.Version))
		require.Len(s, members.Members, 3)
		require.NotEqual(s, gone, s.nodes[follower].Status().Leader)
		require.Equal(s, 1, s.nodes[follower].Status().Watches, "only the client's own watch remains")
	})
}

func TestCatchUpEventClaimsNoZxid(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		gone := &backend.Extras{Watches: []backend.Watch{{Path: "/gone", Mode: watch.Data}}}
		event := s.connect("a").call(backend.Request{Opcode: zkops.OpSetWatches, Extras: gone})
		require.Equal(s, wire.ReplyHeader{Xid: wire.XidEvent, Zxid: -1}, event.ReplyHeader)
	})
}

func TestPrefixOfEphemeralsKeepsItsBlanksUnlessItMeansAll(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		c.want(ok, create("/a b", tree.Ephemeral, acl.Open()))
		c.want(ok, create("/ab", tree.Ephemeral, acl.Open()))
		for prefix, want := range map[string]int32{"/a ": 1, " /a": 0, "/a": 2, " ": 2, " / ": 2} {
			require.Equal(s, want, c.callRaw(zkops.OpGetEphemerals, jute.AppendString(nil, prefix)).Int(), "%q", prefix)
		}
	})
}
