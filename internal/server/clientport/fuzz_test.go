package clientport_test

import (
	"bytes"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// requestSeparator separates the requests in a fuzz input. The fuzz target adds the length prefixes and xids,
// so the fuzzer can change the size of a request without breaking its frame.
const requestSeparator = "\n--\n"

func sampleExchanges() [][][]byte {
	raw := func(op zkops.Opcode, body []byte) []byte { return append(jute.AppendInt(nil, int32(op)), body...) }
	encode := func(req backend.Request) []byte { return wire.EncodeRequest(&req)[8:] }
	a := create("/a", tree.Ephemeral, acl.Open())
	path := jute.AppendString(nil, "/a")
	reads := jute.AppendBool(append(zkops.AppendMultiHeader(nil, zkops.OpGetData, false, -1), path...), false)
	const response = `username="b\ob",realm="zk-sasl-md5",nonce="n",nc=00000001,cnonce="c",` +
		`digest-uri="zookeeper/zk-sasl-md5",response=0,authzid=bob`
	restored := &backend.Extras{Watches: []backend.Watch{{Path: "/a", Mode: watch.Exists}}}
	return [][][]byte{
		{
			encode(a), encode(get("/a")), encode(set("/a", []byte("data"))),
			raw(zkops.OpGetEphemerals, path), raw(zkops.OpCloseSession, nil),
		},
		{
			encode(backend.Request{Opcode: zkops.OpMulti, Ops: []tree.Op{a.Op, set("/a", nil).Op}}),
			raw(zkops.OpMultiRead, zkops.AppendMultiHeader(reads, -1, true, -1)),
		},
		{
			encode(backend.Request{Opcode: zkops.OpAddWatch, Op: a.Op, Mode: watch.Recursive}),
			encode(backend.Request{Opcode: zkops.OpSetWatches, Extras: restored}),
			encode(a), encode(backend.Request{Opcode: zkops.OpRemoveWatches, Op: a.Op, Mode: watch.Any}),
			raw(zkops.OpSync, path), encode(ping),
		},
		{raw(zkops.OpSASL, jute.AppendString(nil, "")), raw(zkops.OpSASL, jute.AppendString(nil, response))},
		{
			encode(auth(acl.Digest, "super:secret")), raw(zkops.OpWhoAmI, nil),
			raw(zkops.OpBackup, nil), raw(zkops.OpBackup, nil),
			raw(zkops.OpReconfig, wire.EncodeReconfig([]string{"server.2=b:1:2:observer;3"}, []int{4}, -1)),
		},
	}
}

// FuzzConnection sends arbitrary bytes to a node: as the first message of one connection, and as the requests
// of another. The node must still serve the next client.
func FuzzConnection(f *testing.F) {
	openings := [][]byte{
		(&wire.Handshake{Timeout: timeout, HasReadOnly: true}).AppendRequest(nil),
		(&wire.Handshake{Session: 1}).AppendRequest(nil),
		[]byte("mntr"), []byte("dump"), []byte("\x00\x0f\xff\xff"),
	}
	for i, requests := range sampleExchanges() {
		f.Add(openings[i], bytes.Join(requests, []byte(requestSeparator)))
	}
	configure := func(cfg *embed.Config) {
		cfg.Logger = slog.New(slog.DiscardHandler)
		cfg.SuperDigest = acl.DigestIdentity("super:secret").ID
		cfg.Peers = map[int]string{1: "a:2888"}
		cfg.DynamicMembership = true
		cfg.ClientPort.SASLUsers = map[string]string{"bob": "secret"}
		cfg.ClientPort.FourLetterWords = []string{"*"}
	}
	f.Fuzz(func(t *testing.T, opening, requests []byte) {
		runEnsemble(t, 1, configure, func(e *ensemble) {
			require.NoError(e, e.nodes["a"].Ready(e.Context()))
			fresh, established := e.dial("a"), e.connect("a")
			var frames []byte
			for request := range bytes.SplitSeq(requests, []byte(requestSeparator)) {
				frames = wire.EndFrame(append(jute.AppendInt(wire.BeginFrame(frames), 1), request...), len(frames))
			}
			fuzztest.Bounded(e, len(opening)+len(frames), func() {
				for c, input := range map[*rawClient][]byte{fresh: opening, established: frames} {
					go func() { _, _ = c.Write(input) }()
					go func() { _, _ = io.Copy(io.Discard, c) }()
				}
				time.Sleep(100 * time.Millisecond)
			})
			next := e.connect("a")
			require.Equal(e, ok, next.call(backend.Request{Opcode: zkops.OpCloseSession}).Code)
		})
	})
}
