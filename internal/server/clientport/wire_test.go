package clientport_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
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
	"github.com/zooid/zooid/txnlog"
)

// A transcript is what a node has logged.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) attach(c *embed.Config) { c.Logger = slog.New(slog.NewTextHandler(l, nil)) }

func TestResumeOfAnEndedSessionIsToldExpiredAndGetsNoOther(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c, again := s.connect("a"), s.dial("a")
		c.want(ok, backend.Request{Opcode: zkops.OpCloseSession})
		require.True(s, again.greet(c.Handshake))
		require.Equal(s, wire.Handshake{Password: make([]byte, 16)}, again.Handshake)
		require.Zero(s, s.nodes["a"].Status().Sessions)
	})
}

func TestCreateBehindCloseSessionLeavesNoEphemeral(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c := s.connect("a")
		late := create("/late", tree.Ephemeral, acl.Open())
		c.write(append(wire.EncodeRequest(&backend.Request{Opcode: zkops.OpCloseSession}), wire.EncodeRequest(&late)...))
		require.Equal(s, ok, c.receive().Code)
		c.wantClosed()
		s.connect("a").want(noNode, get("/late"))
	})
}

func TestClientFromTheFutureIsLoggedOnceWithBothZxids(t *testing.T) {
	var log transcript
	onSite(t, 1, log.attach, func(s *site) {
		applied := s.connect("a").call(get("/")).Zxid
		for range 3 {
			require.False(s, s.dial("a").greet(wire.Handshake{Timeout: timeout, Session: 7, LastZxid: 1 << 40}))
		}
		require.Equal(s, 1, strings.Count(log.String(), fmt.Sprintf("seen=0x10000000000 applied=%#x", applied)), log.String())
	})
}

func TestReplyToAnOldConnectionNeverAnswersTheSameXidOnTheNew(t *testing.T) {
	onSite(t, 3, nil, func(s *site) {
		leader, follower, _ := s.roles()
		old, moved := s.connect(follower), s.dial(follower)
		s.peers.SetDelay(leader, follower, 20*time.Millisecond)
		old.send(create("/old", tree.Persistent, acl.Open()))
		require.True(s, moved.greet(old.Handshake))
		r := moved.call(create("/new", tree.Persistent, acl.Open()))
		require.Equal(s, []any{old.xid, "/new"}, []any{r.Xid, r.Text()})
	})
}

func TestWriteThatCannotBeDoneIsRefusedAndStopsNoReplica(t *testing.T) {
	const invalidACL wire.Code = -114
	onSite(t, 3, nil, func(s *site) {
		c := s.connect("a")
		for _, ttl := range []int64{-1, 0, 1 << 40} {
			op := tree.Op{Kind: tree.Create, Path: "/x", ACL: acl.Open(), Mode: tree.TTL, TTL: ttl}
			c.want(badArguments, backend.Request{Opcode: zkops.OpCreateTTL, Op: op})
		}
		c.want(invalidACL, create("/x", tree.Persistent, only(acl.IP, "1.2.3.4/99")))
		for _, entries := range []int32{-1, 0} { // null, and empty
			body := jute.AppendInt(jute.AppendInt(jute.AppendBuffer(jute.AppendString(nil, "/x"), nil), entries), 0)
			require.Equal(s, invalidACL, c.callRaw(zkops.OpCreate, body).Code)
		}
		require.Equal(s, marshalling, c.callRaw(zkops.OpMulti, zkops.AppendMultiHeader(nil, zkops.OpSetACL, false, -1)).Code)
		for _, name := range names {
			s.connect(name).want(ok, create("/"+name, tree.Persistent, acl.Open()))
		}
	})
}

func TestCreateRightBehindAnAuthHasItsIdentityAndOneAheadDoesNot(t *testing.T) {
	const invalidACL wire.Code = -114
	onSite(t, 3, nil, func(s *site) {
		_, follower, _ := s.roles()
		c, mine := s.connect(follower), create("/mine", tree.Persistent, acl.CreatorAll())
		c.send(mine)
		c.send(auth(acl.Digest, "u:p"))
		c.send(mine)
		for _, want := range []wire.Code{invalidACL, ok, ok} {
			require.Equal(s, want, c.receive().Code)
		}
	})
}

func TestReplyToAReadCarriesTheLastAppliedZxid(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		reader, writer := s.connect("a"), s.connect("a")
		for _, read := range []backend.Request{get("/zookeeper"), get("/missing"), {Opcode: zkops.OpGetChildren2, Op: tree.Op{Path: "/"}}, ping} {
			applied := writer.call(set("/", nil)).Zxid
			require.Equal(s, applied, reader.call(read).Zxid, "opcode %d", read.Opcode)
		}
	})
}

func TestWatchFiresAfterTheReplyThatSetItAndBeforeAnyThatShowsTheChange(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		reader, writer := s.connect("a"), s.connect("a")
		const rounds = 300
		for i := range rounds {
			writer.send(set("/", fmt.Append(nil, i)))
			reader.sendRaw(zkops.OpGetData, jute.AppendBool(jute.AppendString(nil, "/"), true))
			require.Equal(s, ok, writer.receive().Code)
		}
		var watched string
		armed := false
		for replies := 0; replies < rounds; {
			r := reader.receive()
			if r.Xid == wire.XidEvent {
				require.True(s, armed, "an event came ahead of its read")
				armed = false
				continue
			}
			value := string(r.Buffer())
			require.True(s, !armed || value == watched, "%q became %q without an event", watched, value)
			armed, watched, replies = true, value, replies+1
		}
	})
}

func TestBurstFromOneHostStopsAtItsLimitAndTheLogNamesTheSetting(t *testing.T) {
	var log transcript
	onSite(t, 1, func(c *embed.Config) { log.attach(c); c.ClientPort.MaxConnsPerAddr = 3 }, func(s *site) {
		var burst []*stockClient
		for range 20 {
			burst = append(burst, s.dial("a"))
		}
		synctest.Wait()
		for _, c := range burst[:3] {
			require.True(s, c.greet(wire.Handshake{Timeout: timeout}))
		}
		for _, c := range burst[3:] {
			require.Zero(s, c.wantClosed())
		}
		require.Equal(s, 1, strings.Count(log.String(), "maxClientCnxns"), log.String())

		conn, err := s.clients.Host("another").Dial(s.Context(), "a")
		require.NoError(s, err)
		require.True(s, newStockClient(s.T, conn).greet(wire.Handshake{Timeout: timeout}))
	})
}

func TestZeroMeansNoLimitOnAHostsConnections(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxConnsPerAddr = 0 }, func(s *site) {
		for range 61 { // one more than ZooKeeper's default
			s.connect("a")
		}
	})
}

func TestProbeThatHalfClosesGetsItsWholeAnswerAndLeavesNoLogLine(t *testing.T) {
	var log transcript
	cfg := embed.Config{FS: txnlog.NewMemFS(), ClientAddr: "127.0.0.1:0"}
	log.attach(&cfg)
	allWords(&cfg)
	node, err := embed.Start(cfg)
	require.NoError(t, err)
	defer node.Close()
	require.NoError(t, node.Ready(t.Context()))

	for range 20 {
		for said, want := range map[string]string{"ruok\n": "^imok$", "srvr": `(?s)^Zookeeper version.*Node count: \d+\n$`, "": "^$"} {
			conn, err := net.DialTCP("tcp", nil, node.ClientAddr().(*net.TCPAddr))
			require.NoError(t, err)
			_, err = io.WriteString(conn, said)
			require.NoError(t, err)
			require.NoError(t, conn.CloseWrite())
			answer, err := io.ReadAll(conn)
			require.NoError(t, err)
			require.Regexp(t, want, string(answer))
			require.NoError(t, conn.Close())
		}
	}
	require.Less(t, strings.Count(log.String(), "\n"), 3, log.String())
	require.NotContains(t, log.String(), "client")
}
