package clientport_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/watch"
)

func TestRestoredWatchIsOwedNothingOfAZnodeThatMayNotBeRead(t *testing.T) {
	onSite(t, 1, nil, func(s *site) {
		owner, stranger := s.ownerOfPrivate(), s.connect("a")
		for _, mode := range []watch.Mode{watch.Data, watch.Exists, watch.Children} {
			restore := backend.Request{Opcode: zkops.OpSetWatches, Extras: &backend.Extras{Watches: []backend.Watch{{Path: "/private", Mode: mode}}}}
			require.NotEqualValues(s, wire.XidEvent, stranger.call(restore).Xid)
			require.EqualValues(s, wire.XidEvent, owner.call(restore).Xid)
			owner.receive()
		}
	})
}
