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

func TestMalformedRequestIsAnsweredInOrderAndKeepsTheConnectionOpen(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c := e.connect("a")
		null := jute.AppendInt(nil, -1)
		c.send(set("/", nil))
		c.sendRaw(zkops.OpSetData, []byte{0, 0, 0, 9, '/'})
		c.sendRaw(zkops.OpGetData, append(null, 0))
		c.sendRaw(zkops.OpSetData, jute.AppendInt(jute.AppendInt(null, -1), -1))
		c.sendRaw(zkops.OpAddWatch, jute.AppendInt(jute.AppendString(nil, "/"), 2))
		c.sendRaw(zkops.OpMulti, zkops.AppendMultiHeader(nil, zkops.OpDeleteContainer, false, -1))
		c.send(get("/"))
		for i, want := range []wire.Code{ok, marshalling, marshalling, badArguments, marshalling, marshalling, ok} {
			r := c.receive()
			require.Equal(e, int32(i+1), r.Xid)
			require.Equal(e, want, r.Code, "request %d", r.Xid)
		}
	})
}

func TestOpcodesOfTheLogAreUnknownOnTheWire(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		for _, op := range []zkops.Opcode{
			99, zkops.OpCheck, zkops.OpDeleteContainer, zkops.OpCreateSession, zkops.OpExpireSession, zkops.OpDescribe,
		} {
			c := e.connect("a")
			require.Equal(e, wire.ReplyHeader{Xid: 1, Zxid: -1, Code: unimplemented}, c.callRaw(op, nil).ReplyHeader)
			c.wantClosed()
		}
	})
}

func TestFrameOfABadLengthEndsTheConnectionAndNotTheSession(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxRequestSize = 1000 }, func(e *ensemble) {
		for _, start := range [][]byte{jute.AppendInt(nil, 1001), jute.AppendInt(nil, -1), {0, 0, 0, 1, 0}} {
			c := e.connect("a")
			c.write(start)
			require.Zero(e, c.wantClosed())
			again := e.dial("a")
			require.True(e, again.handshake(c.Handshake))
			require.Equal(e, c.Session, again.Session)
		}
	})
}

func TestConnectionWithoutAHandshakeIsClosed(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) { require.Equal(e, 10*time.Second, e.dial("a").wantClosed()) })
}

func TestConnectionsPastTheLimitAreClosedUntilOneEnds(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxConns = 2 }, func(e *ensemble) {
		first, _ := e.dial("a"), e.dial("a")
		require.Zero(e, e.dial("a").wantClosed())
		require.NoError(e, first.Close())
		synctest.Wait()
		e.connect("a")
	})
}

func TestEventPrecedesTheWritesReplyAndWatchesEndWithTheConnection(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c := e.connect("a")
		c.want(ok, addWatch("/", watch.Recursive))
		c.want(ok, addWatch("/n", watch.Persistent))

		event := c.call(create("/n", tree.Persistent, acl.Open()))
		kind, path := wire.ReadEvent(&event.Reader)
		require.Equal(e, []any{wire.XidEvent, watch.Created, "/n"}, []any{event.Xid, kind, path})
		require.Equal(e, wire.ReplyHeader{Xid: 3, Zxid: event.Zxid}, c.receive().ReplyHeader, "one event for two watches")

		require.NoError(e, c.Close())
		synctest.Wait()
		require.Zero(e, e.nodes["a"].Status().Watches)
	})
}

func TestTTLNodesCanBeRefused(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.DisableTTL = true }, func(e *ensemble) {
		op := tree.Op{Kind: tree.Create, Path: "/t", ACL: acl.Open(), Mode: tree.TTL, TTL: 1000}
		e.connect("a").want(unimplemented, backend.Request{Opcode: zkops.OpCreateTTL, Op: op})
	})
}

func TestEveryReplicaEnforcesQuotasByTheSettingOfTheClientsNode(t *testing.T) {
	runEnsemble(t, 3, func(c *embed.Config) { c.EnforceQuotas = c.ID == 1 }, func(e *ensemble) {
		strict, lax := e.connect("a"), e.connect("b")
		for _, path := range []string{
			"/q", "/zookeeper/quota/q", "/zookeeper/quota/q/zookeeper_limits", "/zookeeper/quota/q/zookeeper_stats",
		} {
			strict.want(ok, create(path, tree.Persistent, acl.Open()))
		}
		const limits = "count=-1,bytes=-1=;byteHardLimit=3;countHardLimit=-1"
		strict.want(ok, set("/zookeeper/quota/q/zookeeper_limits", []byte(limits)))

		strict.want(quotaExceeded, set("/q", []byte("four")))
		lax.want(ok, set("/q", []byte("four")))

		time.Sleep(time.Second)
		require.Equal(e, "count=1,bytes=4", strict.call(get("/zookeeper/quota/q/zookeeper_stats")).Text())
		for _, node := range e.nodes {
			require.NoError(e, node.Err())
		}
	})
}

func TestConfigNodeListsTheMembers(t *testing.T) {
	runEnsemble(t, 3, nil, func(e *ensemble) {
		require.Equal(e, "server.1=a:2888:2888:participant\nserver.2=b:2888:2888:participant\n"+
			"server.3=c:2888:2888:participant\nversion=0",
			e.connect("a").call(get(tree.ConfigPath)).Text())
	})
	runEnsemble(t, 1, nil, func(e *ensemble) {
		require.Equal(e, []byte{}, e.connect("a").call(get(tree.ConfigPath)).Buffer())
	})
}

func TestReconfigIsRefusedInZooKeepersOrder(t *testing.T) {
	reconfig := func(c *rawClient, joining string, version int64) wire.Code {
		body := jute.AppendString(nil, joining)
		body = jute.AppendBuffer(body, nil) // no leaving servers
		body = jute.AppendBuffer(body, nil) // no list of all members
		return c.callRaw(zkops.OpReconfig, jute.AppendLong(body, version)).Code
	}
	const line = "server.999=h:1:2:observer;3"
	enabled := func(c *embed.Config) {
		c.DynamicMembership = true
		c.SuperDigest = acl.DigestIdentity("root:p").ID
	}
	runEnsemble(t, 3, nil, func(e *ensemble) { require.Equal(e, wire.ReconfigDisabled, reconfig(e.connect("a"), line, -1)) })
	runEnsemble(t, 1, enabled, func(e *ensemble) { require.Equal(e, unimplemented, reconfig(e.connect("a"), "nonsense", 5)) })
	runEnsemble(t, 3, enabled, func(e *ensemble) {
		c := e.connect("a")
		require.Equal(e, badVersion, reconfig(c, "nonsense", 5))
		require.Equal(e, badArguments, reconfig(c, "nonsense", -1))
		require.Equal(e, noAuth, reconfig(c, line, 1<<32))
		c.want(ok, auth(acl.Digest, "root:p"))
		require.Equal(e, badArguments, reconfig(c, line, -1), "the id is over 255")
		require.Equal(e, wire.NewConfigNoQuorum, reconfig(c, "server.4=d:1:2,server.5=e:1:2,server.6=f:1:2", -1))
	})
}

func TestValueOverAMebibyteIsRefusedUnlessTheLimitIsSet(t *testing.T) {
	large := set("/", make([]byte, 1<<20+1))
	runEnsemble(t, 1, nil, func(e *ensemble) { e.connect("a").want(badArguments, large) })
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxRequestSize = 2 << 20 }, func(e *ensemble) {
		e.connect("a").want(ok, large)
	})
}

func TestReconfigChangesTheMembersAndAnswersWithThem(t *testing.T) {
	runEnsemble(t, 3, func(c *embed.Config) { c.DynamicMembership, c.SkipACL = true, true }, func(e *ensemble) {
		leader, follower, _ := e.roles()
		c := e.connect(follower)
		gone := e.nodes[leader].Status().ID
		c.want(ok, addWatch(tree.ConfigPath, watch.Persistent))

		body := jute.AppendString(jute.AppendString(nil, "server.9=z:1:2:observer;z:3"), fmt.Sprint(gone))
		require.Equal(e, wire.XidEvent, c.callRaw(zkops.OpReconfig, jute.AppendLong(jute.AppendInt(body, -1), 1<<32)).Xid)

		text := c.receive().Text()
		members := e.nodes[follower].Members()
		require.NotContains(e, text, fmt.Sprintf("server.%d=", gone))
		require.Contains(e, text, fmt.Sprintf("\nserver.9=z:1:2:observer;z:3\nversion=%x", members.Version))
		require.Len(e, members.Members, 3)
		require.NotEqual(e, gone, e.nodes[follower].Status().Leader)
		require.Equal(e, 1, e.nodes[follower].Status().Watches, "only the client's own watch remains")
	})
}

func TestMissedEventOfARestoredWatchHasNoZxid(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		gone := &backend.Extras{Watches: []backend.Watch{{Path: "/gone", Mode: watch.Data}}}
		event := e.connect("a").call(backend.Request{Opcode: zkops.OpSetWatches, Extras: gone})
		require.Equal(e, wire.ReplyHeader{Xid: wire.XidEvent, Zxid: -1}, event.ReplyHeader)
	})
}

func TestGetEphemeralsKeepsSpacesInItsPrefixUnlessThePrefixIsEmptyOrRoot(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c := e.connect("a")
		c.want(ok, create("/a b", tree.Ephemeral, acl.Open()))
		c.want(ok, create("/ab", tree.Ephemeral, acl.Open()))
		for prefix, want := range map[string]int32{"/a ": 1, " /a": 0, "/a": 2, " ": 2, " / ": 2} {
			require.Equal(e, want, c.callRaw(zkops.OpGetEphemerals, jute.AppendString(nil, prefix)).Int(), "%q", prefix)
		}
	})
}
