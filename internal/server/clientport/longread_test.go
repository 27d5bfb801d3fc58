package clientport_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// longListing is enough children to make their listing a long read.
const longListing = 10_000

// createManyChildren creates /p with longListing children, whose names have the given prefix.
func (c *rawClient) createManyChildren(prefix string) {
	const batch = 1000
	c.want(ok, create("/p", tree.Persistent, acl.Open()))
	child := create("/p/"+prefix, tree.PersistentSequential, acl.Open())
	for range longListing / batch {
		c.want(ok, backend.Request{Opcode: zkops.OpMulti, Ops: slices.Repeat([]tree.Op{child.Op}, batch)})
	}
}

var listP = backend.Request{Opcode: zkops.OpGetChildren2, Op: tree.Op{Path: "/p"}}

func TestLongListingsKeepTheirPlaceAmongWrites(t *testing.T) {
	runEnsemble(t, 1, nil, func(e *ensemble) {
		const rounds = 3
		c := e.connect("a")
		c.createManyChildren("n")
		first := c.xid + 1
		for range rounds {
			c.send(listP)
			c.send(create("/p/n", tree.PersistentSequential, acl.Open()))
		}
		for i := range int32(rounds) {
			listing := c.receive()
			require.Equal(e, []int32{first + 2*i, longListing + i}, []int32{listing.Xid, listing.Int()})
			require.Equal(e, first+2*i+1, c.receive().Xid)
		}
	})
}

func TestUnreadLongListingIsChargedItsTrueSize(t *testing.T) {
	// The estimate is under the limit, because it does not know the lengths of the names. The reply is over it.
	runLoggedNode(t, func(c *embed.Config) { c.ClientPort.MaxUnreadBytes = 1 << 20 }, func(e *ensemble, log *logBuffer) {
		reader, stalled := e.connect("a"), e.connect("a")
		reader.createManyChildren(fmt.Sprintf("%0300d", 0))
		stalled.send(listP)
		synctest.Wait()
		time.Sleep(1500 * time.Millisecond)
		require.Equal(e, 1, log.count("dropped a slow client"))

		// The memory is returned in full, or these would wait for it.
		for range 3 {
			require.EqualValues(e, longListing, reader.call(listP).Int())
		}
	})
}

func TestLargeSetWatchesRestoresEveryWatchBeforeItsOneReply(t *testing.T) {
	runEnsemble(t, 1, func(c *embed.Config) { c.ClientPort.FourLetterWords = []string{"wchs"} }, func(e *ensemble) {
		const watches = 3000
		restored := new(backend.Extras)
		for i := range watches {
			restored.Watches = append(restored.Watches, backend.Watch{Path: fmt.Sprint("/", i), Mode: watch.Exists})
		}
		c := e.connect("a")
		c.send(create(fmt.Sprint("/", watches-1), tree.Persistent, acl.Open()))
		c.send(backend.Request{Opcode: zkops.OpSetWatches, Extras: restored})

		xids := []int32{c.receive().Xid, c.receive().Xid, c.receive().Xid}
		require.Equal(e, []int32{c.xid - 1, wire.XidEvent, c.xid}, xids)
		require.Equal(e, watches-1, e.nodes["a"].Status().Watches)
		require.Contains(e, e.word("a", "wchs"), fmt.Sprint("Total watches:", watches-1))
	})
}
