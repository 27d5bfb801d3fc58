package clientport_test

import (
	"bytes"
	"fmt"
	"io"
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

func TestClientThatDoesNotReadDelaysOnlyItself(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		good, slow := e.connect("a"), e.connect("a")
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
		require.Greater(e, unread, reads-10, "the server must stop reading requests, and not buffer their replies")
	})
}

func TestLargeValueIsSentWholeAndNotCopied(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		c, value := e.connect("a"), bytes.Repeat([]byte("0123456789"), 100_000)
		c.want(ok, set("/", value))
		c.send(get("/zookeeper"))
		c.send(get("/"))
		c.send(get("/missing"))
		require.Empty(e, c.receive().Buffer())
		large := c.receive()
		require.Equal(e, value, large.Buffer())
		require.Equal(e, []int64{0, large.Zxid}, []int64{large.Long(), large.Long()}, "czxid and mzxid")
		require.Equal(e, noNode, c.receive().Code)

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
			require.NoError(e, err)
		}
		require.Less(e, allocated()-before, uint64(reads*len(value)/2))
	})
}

func TestWatcherThatDoesNotReadIsClosed(t *testing.T) {
	runLoggedNode(t, nil, func(e *ensemble, log *logBuffer) {
		writer, nonReading := e.connect("a"), e.connect("a")
		nonReading.want(ok, addWatch("/", watch.Recursive))
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		for range 70 << 20 / len(longestPath) {
			writer.want(ok, set(longestPath, nil))
		}
		time.Sleep(2 * time.Second)
		require.Zero(e, e.nodes["a"].Status().Watches)
		require.Equal(e, 1, log.count("too many events and replies unread"))
	})
}

func TestSlowConsumersAreDroppedWhenTheNodeIsOverItsLimit(t *testing.T) {
	runLoggedNode(t, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 8 << 20 }, func(e *ensemble, log *logBuffer) {
		writer, reader := e.connect("a"), e.connect("a")
		writer.want(ok, create(longestPath, tree.Persistent, acl.Open()))
		reader.want(ok, addWatch("/", watch.Recursive))
		const nonReading = 10
		for range nonReading {
			e.connect("a").want(ok, addWatch("/", watch.Recursive))
		}
		for range 6 << 20 / len(longestPath) {
			writer.want(ok, set(longestPath, nil))
			require.Equal(e, wire.XidEvent, reader.receive().Xid)
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(2 * time.Second)
		require.LessOrEqual(e, e.nodes["a"].Status().Watches, 1+2,
			"only the reader and two clients that fit in the limit remain")
		require.Equal(e, 1, log.count("MaxUnreadBytes"))
		reader.want(ok, ping)
	})
}

func TestSmallBacklogIsNotDroppedBecauseOfALargeOne(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 1 << 20 }, func(e *ensemble) {
		writer, much, little := e.connect("a"), e.connect("a"), e.connect("a")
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
			require.Equal(e, wire.XidEvent, little.receive().Xid)
		}
	})
}

func TestStalledLargeRequestsAreDroppedWhenAnotherWaits(t *testing.T) {
	runLoggedNode(t, nil, func(e *ensemble, log *logBuffer) {
		const size, fit = 4 << 20, 16
		for range 8 * fit {
			c := e.dial("a")
			require.True(e, c.handshake(wire.Handshake{Timeout: time.Minute}))
			c.write(append(jute.AppendInt(nil, size), make([]byte, 64<<10)...))
		}
		synctest.Wait()
		good, began := e.connect("a"), time.Now()
		good.want(ok, set("/", make([]byte, 1000)))
		require.Zero(e, time.Since(began))

		good.want(ok, set("/", make([]byte, 100<<10)))
		require.InDelta(e, 8.5, time.Since(began).Seconds(), 0.5,
			"the wait outlasts the keep-alive, which must have been extended")
		require.Equal(e, 1, log.count("had stalled while others waited"))
	})
}

func TestLengthPrefixAloneReservesNoMemory(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		for range 20 {
			e.connect("a").write(jute.AppendInt(nil, 4<<20))
		}
		synctest.Wait()
		began := time.Now()
		e.connect("a").want(ok, set("/", make([]byte, 1<<20)))
		require.Zero(e, time.Since(began))
	})
}

// createLongChildren returns a multi that creates children of the root, each with a name of 1,000 bytes.
func createLongChildren(children int) backend.Request {
	child := create("/"+strings.Repeat("n", 990), tree.PersistentSequential, acl.Open())
	return backend.Request{Opcode: zkops.OpMulti, Ops: slices.Repeat([]tree.Op{child.Op}, children)}
}

var listRoot = backend.Request{Opcode: zkops.OpGetChildren, Op: tree.Op{Path: "/"}}

func TestClientsThatKeepReadingLargeListingsAreNotDropped(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 8 << 20 }, func(e *ensemble) {
		const children = 2100
		e.connect("a").want(ok, createLongChildren(children))
		var herd sync.WaitGroup
		for range 20 {
			c := e.connect("a")
			c.send(listRoot)
			synctest.Wait()
			herd.Go(func() {
				for range children * 1000 / (64 << 10) {
					time.Sleep(10 * time.Millisecond)
					if _, err := io.CopyN(io.Discard, c.Conn, 64<<10); !assert.NoError(e, err) {
						return
					}
				}
			})
		}
		herd.Wait()
	})
}

func TestClientThatDiesWhileWaitingForMemoryStillExpires(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 1 << 20 }, func(e *ensemble) {
		slow, dead := e.connect("a"), e.dial("a")
		require.True(e, dead.handshake(wire.Handshake{Timeout: time.Second}))
		dead.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		slow.want(ok, createLongChildren(3900))
		slow.send(listRoot)
		synctest.Wait()
		dead.send(listRoot)
		require.NoError(e, dead.Close())

		for range 8 {
			time.Sleep(250 * time.Millisecond)
			_, err := io.CopyN(io.Discard, slow.Conn, 256<<10)
			require.NoError(e, err)
		}
		e.connect("a").want(noNode, get("/mine"))
	})
}

func TestIdleConnectionsAreLoggedOnceAndDelayNoOtherClient(t *testing.T) {
	runLoggedNode(t, nil, func(e *ensemble, log *logBuffer) {
		idle := make([]*rawClient, 1000)
		for i := range idle {
			idle[i] = e.dial("a")
		}
		e.connect("a").want(ok, set("/", nil))
		require.Equal(e, 10*time.Second, idle[0].wantClosed())
		require.Zero(e, idle[len(idle)-1].wantClosed())
		require.Equal(e, 1, log.count("no handshake in time"))
	})
}

func TestOversizedHandshakeIsRefused(t *testing.T) {
	runLoggedNode(t, nil, func(e *ensemble, log *logBuffer) {
		c := e.dial("a")
		c.write(jute.AppendInt(nil, 1<<20))
		require.Zero(e, c.wantClosed())
		require.Equal(e, 1, log.count("does not speak ZooKeeper's protocol"))
	})
}

func TestSessionLimitRefusesNewSessionsButNotResumes(t *testing.T) {
	runLoggedNode(t, func(c *embed.Config) { c.MaxSessions = 1 }, func(e *ensemble, log *logBuffer) {
		first := e.connect("a")
		require.False(e, e.dial("a").handshake(wire.Handshake{Timeout: timeout}))
		require.Equal(e, 1, log.count("zooid.maxSessions"))

		again := e.dial("a")
		require.True(e, again.handshake(first.Handshake))
		require.Equal(e, first.Session, again.Session)
	})
}

func TestIdentityPastTheLimitIsRefusedAndLogged(t *testing.T) {
	runLoggedNode(t, nil, func(e *ensemble, log *logBuffer) {
		c := e.connect("a")
		for i := range backend.MaxIdentities {
			c.want(ok, auth(acl.Digest, fmt.Sprint(i, ":password")))
		}
		c.want(ok, auth(acl.Digest, "0:password"))
		c.want(badArguments, auth(acl.Digest, "one more:password"))
		require.Equal(e, 1, log.count("MaxIdentities"))
		c.want(ok, set("/", nil))
	})
}

func TestRestoringTooManyWatchesClosesTheConnection(t *testing.T) {
	runLoggedNode(t, func(c *embed.Config) { c.MaxSessionWatches = 2 }, func(e *ensemble, log *logBuffer) {
		c := e.connect("a")
		body := jute.AppendInt(jute.AppendInt(jute.AppendLong(nil, 0), 0), 3) // no data watches, three on absent paths
		body = jute.AppendInt(jute.AppendString(jute.AppendString(jute.AppendString(body, "/a"), "/b"), "/c"), 0)
		c.sendRaw(zkops.OpSetWatches, body)
		require.Zero(e, c.wantClosed())
		require.Equal(e, 1, log.count("zooid.maxSessionWatches"))
	})
}
