package wire_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// FuzzFrames passes the same bytes to every decoder, the client's and the server's.
func FuzzFrames(f *testing.F) {
	create := tree.Op{Kind: tree.Create, Path: "/a", Data: []byte("data"), ACL: acl.Open()}
	steps := []tree.Op{create, {Kind: tree.SetData, Path: "/a"}, {Kind: tree.Check, Path: "/a"}}
	for _, req := range []backend.Request{
		{Opcode: zkops.OpCreateTTL, Op: create},
		{Opcode: zkops.OpMulti, Ops: steps},
		{Opcode: zkops.OpGetData, Op: create},
		{Opcode: zkops.OpGetACL, Op: create},
		{Opcode: zkops.OpGetChildren2, Op: create},
		{Opcode: zkops.OpAuth, Op: create},
		{Opcode: zkops.OpAddWatch, Op: create, Mode: watch.Recursive},
		{Opcode: zkops.OpSetWatches, Extras: &backend.Extras{Watches: []backend.Watch{{Path: "/a", Mode: watch.Data}}}},
	} {
		const requestHeader, replyHeader = 12, 20
		frame := wire.EncodeRequest(&req)
		f.Add(int32(req.Opcode), frame[requestHeader:])

		x := wire.Exchange{WireOpcode: req.Opcode}
		in := jute.NewReader(frame[requestHeader:])
		require.NoError(f, x.ReadRequest(&in, nil))
		x.Children = []string{"b", "c"}
		x.ACL = acl.Open()
		x.Results = make([]tree.Result, len(steps))
		f.Add(int32(req.Opcode), x.AppendReply(nil, 1, 0)[replyHeader:])
	}
	f.Add(int32(0), new(wire.Handshake).AppendRequest(nil))
	f.Add(int32(zkops.OpGetChildren2), []byte("\x3f\xff\xff\xff"))

	f.Fuzz(func(t *testing.T, opcode int32, body []byte) {
		fuzztest.Bounded(t, len(body), func() {
			frames := wire.FrameReader{In: bytes.NewReader(body), Limit: 1 << 30}
			for {
				if _, err := frames.Next(); err != nil {
					break
				}
			}
			_, _ = wire.ReadHandshakeRequest(body)
			_, _ = wire.ReadHandshakeReply(body)
			_ = (&wire.Exchange{WireOpcode: zkops.Opcode(opcode)}).ReadRequest(new(jute.NewReader(body)), nil)
			call := &backend.Call{Request: backend.Request{Opcode: zkops.Opcode(opcode), Ops: steps}}
			_ = wire.ReadReply(new(jute.NewReader(body)), call)
			_ = wire.ReadReplyHeader(new(jute.NewReader(body))).Code.Err()
			wire.ReadEvent(new(jute.NewReader(body)))
		})
	})
}
