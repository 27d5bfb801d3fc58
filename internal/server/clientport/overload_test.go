package clientport_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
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

var longestPath = "/" + strings.Repeat("n", backend.MaxPathSize-1)

// warnings collects a node's log.
type warnings struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *warnings) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *warnings) count(phrase string) int {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Count(w.text.String(), phrase)
}

// onWatchedNode runs a story on a standalone node, with what it logs.
func onWatchedNode(t *testing.T, change func(*embed.Config), story func(*site, *warnings)) {
	log := new(warnings)
	onSite(t, 1, func(c *embed.Config) {
		if c.Logger = slog.New(slog.NewTextHandler(log, nil)); change != nil {
			change(c)
		}
	}, func(s *site) { story(s, log) })
}

func TestClientThatDoesNotReadHoldsUpOnlyItself(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		good, slow := s.connect("a"), s.connect("a")
		good.want(ok, set("/", make([]byte, 1<<20)))
		const reads = 300
		for range reads {
			slow.send(get("/"))
		}
		synctest.Wait()
		good.want(ok, set("/", nil))

		unread := 0
		for range reads {
			if slow.receive().Buffer() == nil {
				unread++
			}
		}
		require.Greater(s, unread, reads-10, "requests are left unread, not answered into memory")
	})
}

func TestLargeValueIsSentWholeAndNotCopied(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		c, value := s.connect("a"), bytes.Repeat([]byte("0123456789"), 100_000)
		c.want(ok, set("/", value))
		c.send(get("/zookeeper"))
		c.send(get("/"))
		c.send(get("/missing"))
		require.Empty(s, c.receive().Buffer())
		large := c.receive()
		require.Equal(s, value, large.Buffer())
		require.Equal(s, []int64{0, large.Zxid}, []int64{large.Long(), large.Long()}, "czxid and mzxid")
		require.Equal(s, noNode, c.receive().Code)

		allocated := func() uint64 {
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			return m.TotalAlloc
		}
		before := allocated()
		const reads = 20
		for range reads {
			c.send(get("/"))
			_, err := io.CopyN(io.Discard, c.Conn, int64(len(value))+92) // with the header and the Stat
			require.NoError(s, err)
		}
		require.Less(s, allocated()-before, uint64(reads*len(value)/2))
	})
}

func TestWatcherThatDoesNotReadIsClosed(t *testing.T) {
	onWatchedNode(t, nil, func(s *site, log *warnings) {
		writer, deaf := s.connect("a"), s.connect("a")
		deaf.want(ok, addWatch("/", watch.Recursive))
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		for range 70 << 20 / len(longestPath) {
			writer.want(ok, set(longestPath, nil))
		}
		time.Sleep(2 * time.Second)
		require.Zero(s, s.nodes["a"].Status().Watches)
		require.Equal(s, 1, log.count("too many events and replies unread"))
	})
}

func TestThoseWhoLeaveTheMostUnreadAreDroppedWhenTheNodeIsFull(t *testing.T) {
	onWatchedNode(t, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 8 << 20 }, func(s *site, log *warnings) {
		writer, reader := s.connect("a"), s.connect("a")
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		reader.want(ok, addWatch("/", watch.Recursive))
		const deaf = 10
		for range deaf {
			s.connect("a").want(ok, addWatch("/", watch.Recursive))
		}
		for range 6 << 20 / len(longestPath) {
			writer.want(ok, set(longestPath, nil))
			require.Equal(s, wire.XidEvent, reader.receive().Xid)
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(2 * time.Second)
		require.LessOrEqual(s, s.nodes["a"].Status().Watches, 1+2, "the reader, and as many others as fit")
		require.Equal(s, 1, log.count("MaxUnreadBytes"))
		reader.want(ok, ping)
	})
}

func TestClientThatHoldsLittleIsNotDroppedForOneThatHoldsMuch(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 1 << 20 }, func(s *site) {
		writer, much, little := s.connect("a"), s.connect("a"), s.connect("a")
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		much.want(ok, addWatch("/", watch.Recursive))
		const events, late = 100, 20
		for i := range events {
			if i == events-late {
				little.want(ok, addWatch("/", watch.Recursive))
			}
			writer.want(ok, set(longestPath, nil))
		}
		time.Sleep(100 * time.Millisecond)
		for range late {
			require.Equal(s, wire.XidEvent, little.receive().Xid)
		}
	})
}

func TestLongRequestsThatStallAreDroppedOnceAnotherWaits(t *testing.T) {
	onWatchedNode(t, nil, func(s *site, log *warnings) {
		const size, fit = 4 << 20, 16
		for range 8 * fit {
			c := s.dial("a")
			require.True(s, c.greet(wire.Handshake{Timeout: time.Minute}))
			c.write(append(jute.AppendInt(nil, size), make([]byte, 64<<10)...))
		}
		synctest.Wait()
		good, began := s.connect("a"), time.Now()
		good.want(ok, set("/", make([]byte, 1000)))
		require.Zero(s, time.Since(began))

		good.want(ok, set("/", make([]byte, 100<<10)))
		require.InDelta(s, 8.5, time.Since(began).Seconds(), 0.5, "longer than it could have been silent")
		require.Equal(s, 1, log.count("had stalled while others waited"))
	})
}

func TestLengthAloneReservesNothing(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		for range 20 {
			s.connect("a").write(jute.AppendInt(nil, 4<<20))
		}
		synctest.Wait()
		began := time.Now()
		s.connect("a").want(ok, set("/", make([]byte, 1<<20)))
		require.Zero(s, time.Since(began))
	})
}

// fill is a request that gives the root children with names of a thousand bytes.
func fill(children int) backend.Request {
	child := create("/"+strings.Repeat("n", 990), tree.PersistentSequential, acl.Open())
	return backend.Request{Opcode: zkops.OpMulti, Ops: slices.Repeat([]tree.Op{child.Op}, children)}
}

var listRoot = backend.Request{Opcode: zkops.OpGetChildren, Op: tree.Op{Path: "/"}}

func TestHerdThatReadsItsListingsTakesTurnsAndLosesNobody(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 8 << 20 }, func(s *site) {
		const children = 2100
		s.connect("a").want(ok, fill(children))
		var herd sync.WaitGroup
		for range 20 {
			c := s.connect("a")
			c.send(listRoot)
			synctest.Wait()
			herd.Go(func() {
				for range children * 1000 / (64 << 10) {
					time.Sleep(10 * time.Millisecond)
					if _, err := io.CopyN(io.Discard, c.Conn, 64<<10); !assert.NoError(s, err) {
						return
					}
				}
			})
		}
		herd.Wait()
	})
}

func TestClientThatDiesWhileItIsKeptWaitingStillExpires(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 1 << 20 }, func(s *site) {
		slow, dead := s.connect("a"), s.dial("a")
		require.True(s, dead.greet(wire.Handshake{Timeout: time.Second}))
		dead.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		slow.want(ok, fill(3900))
		slow.send(listRoot)
		synctest.Wait()
		dead.send(listRoot)
		require.NoError(s, dead.Close())

		for range 8 {
			time.Sleep(250 * time.Millisecond)
			_, err := io.CopyN(io.Discard, slow.Conn, 256<<10)
			require.NoError(s, err)
		}
		s.connect("a").want(noNode, get("/mine"))
	})
}

func TestIdleConnectionsCostOneLineAndNobodyElseAnything(t *testing.T) {
	onWatchedNode(t, nil, func(s *site, log *warnings) {
		idle := make([]*stockClient, 1000)
		for i := range idle {
			idle[i] = s.dial("a")
		}
		s.connect("a").want(ok, set("/", nil))
		require.Equal(s, 10*time.Second, idle[0].wantClosed())
		require.Zero(s, idle[len(idle)-1].wantClosed())
		require.Equal(s, 1, log.count("no handshake in time"))
	})
}

func TestHandshakeCannotBeLong(t *testing.T) {
	onWatchedNode(t, nil, func(s *site, log *warnings) {
		c := s.dial("a")
		c.write(jute.AppendInt(nil, 1<<20))
		require.Zero(s, c.wantClosed())
		require.Equal(s, 1, log.count("does not speak ZooKeeper's protocol"))
	})
}

func TestSessionPastTheLimitIsTurnedAwayAndAResumeIsNot(t *testing.T) {
	onWatchedNode(t, func(c *embed.Config) { c.MaxSessions = 1 }, func(s *site, log *warnings) {
		first := s.connect("a")
		require.False(s, s.dial("a").greet(wire.Handshake{Timeout: timeout}))
		require.Equal(s, 1, log.count("zooid.maxSessions"))

		again := s.dial("a")
		require.True(s, again.greet(first.Handshake))
		require.Equal(s, first.Session, again.Session)
	})
}

func TestIdentityPastTheLimitIsRefusedAndLogged(t *testing.T) {
	onWatchedNode(t, nil, func(s *site, log *warnings) {
		c := s.connect("a")
		for i := range backend.MaxIdentities {
			c.want(ok, auth(acl.Digest, fmt.Sprint(i, ":password")))
		}
		c.want(ok, auth(acl.Digest, "0:password"))
		c.want(badArguments, auth(acl.Digest, "one more:password"))
		require.Equal(s, 1, log.count("MaxIdentities"))
		c.want(ok, set("/", nil))
	})
}

func TestRestoredWatchesPastTheLimitEndTheConnectionRatherThanGoMissing(t *testing.T) {
	onWatchedNode(t, func(c *embed.Config) { c.MaxSessionWatches = 2 }, func(s *site, log *warnings) {
		c := s.connect("a")
		body := jute.AppendInt(jute.AppendInt(jute.AppendLong(nil, 0), 0), 3) // no data watches, three on absent paths
		body = jute.AppendInt(jute.AppendString(jute.AppendString(jute.AppendString(body, "/a"), "/b"), "/c"), 0)
		c.sendRaw(zkops.OpSetWatches, body)
		require.Zero(s, c.wantClosed())
		require.Equal(s, 1, log.count("zooid.maxSessionWatches"))
	})
}
