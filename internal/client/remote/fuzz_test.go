package remote_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func waitFor[T any](m *mock, p *client.Pending[T]) func() error {
	return func() error { return errOf(m, p) }
}

// FuzzReplies answers every kind of call with a valid reply, corrupted by edits and followed by the bytes in more. No
// call may hang. Each group of three bytes in edits is a two-byte offset and the new value of the byte there.
func FuzzReplies(f *testing.F) {
	f.Add([]byte{}, wire.AppendEvent(nil, 1, watch.Deleted, "/app/a"))
	f.Add([]byte{0, 19, 0x9b}, wire.EndFrame(wire.ReplyHeader{Xid: 8, Code: noNode}.Append(nil), 0))
	f.Fuzz(func(t *testing.T, edits, more []byte) {
		onMock(t, func(m *mock) {
			c, p := m.dial("/app", unwrapped)
			events := watchTree(m, c)
			go func() {
				for range events {
					continue
				}
			}()
			synctest.Wait()
			waits := []func() error{
				waitFor(m, c.CreateAsync(m.ctx, "/a", nil)),
				waitFor(m, c.GetAsync(m.ctx, "/a", new(client.OneShot))),
				waitFor(m, c.ChildrenAsync(m.ctx, "/a")),
				waitFor(m, c.ACLAsync(m.ctx, "/a")),
				waitFor(m, c.MultiAsync(m.ctx, client.CreateOp("/b", nil), client.SetOp("/a", nil, 0))),
			}
			var replies []byte
			for _, x := range p.unanswered() {
				x.Path = "/app/a"
				x.Children = []string{"b"}
				x.Results = make([]tree.Result, len(x.Ops))
				replies = x.AppendReply(replies, 1, 0)
			}
			for ; len(edits) >= 3; edits = edits[3:] {
				replies[(int(edits[0])<<8|int(edits[1]))%len(replies)] = edits[2]
			}
			_, _ = p.Write(append(replies, more...)) // The client may close the connection.
			synctest.Wait()
			m.network.Unplug("server")
			for _, wait := range waits {
				require.NotErrorIs(m, wait(), context.DeadlineExceeded)
			}
		})
	})
}
