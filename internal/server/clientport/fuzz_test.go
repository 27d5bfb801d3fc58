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

// requestSeparator stands where the lengths and xids would, so that a request may grow or shrink.
const requestSeparator = "\n--\n"

func sampleDialogues() [][][]byte {
	raw := func(op zkops.Opcode, body []byte) []byte { return append(jute.AppendInt(nil, int32(op)), body...) }
	of := func(req backend.Request) []byte { return wire.EncodeRequest(&req)[8:] }
	a, path := create("/a", tree.Ephemeral, acl.Open()), jute.AppendString(nil, "/a")
	reads := jute.AppendBool(append(zkops.AppendMultiHeader(nil, zkops.OpGetData, false, -1), path...), false)
	const response = `username="b\ob",realm="zk-sasl-md5",nonce="n",nc=00000001,cnonce="c",digest-uri="zookeeper/zk-sasl-md5",response=0,authzid=bob`
	return [][][]byte{
		{of(a), of(get("/a")), of(set("/a", []byte("data"))), raw(zkops.OpGetEphemerals, path), raw(zkops.OpCloseSession, nil)},
		{of(backend.Request{Opcode: zkops.OpMulti, Ops: []tree.Op{a.Op, set("/a", nil).Op}}), raw(zkops.OpMultiRead, zkops.AppendMultiHeader(reads, -1, true, -1))},
		{
			of(backend.Request{Opcode: zkops.OpAddWatch, Op: a.Op, Mode: watch.Recursive}),
			of(backend.Request{Opcode: zkops.OpSetWatches, Extras: &backend.Extras{Watches: []backend.Watch{{Path: "/a", Mode: watch.Exists}}}}),
			of(a), of(backend.Request{Opcode: zkops.OpRemoveWatches, Op: a.Op, Mode: watch.Any}), raw(zkops.OpSync, path), of(ping),
		},
		{raw(zkops.OpSASL, jute.AppendString(nil, "")), raw(zkops.OpSASL, jute.AppendString(nil, response))},
		{
			of(auth(acl.Digest, "super:secret")), raw(zkops.OpWhoAmI, nil), raw(zkops.OpBackup, nil), raw(zkops.OpBackup, nil),
			raw(zkops.OpReconfig, wire.EncodeReconfig([]string{"server.2=b:1:2:observer;3"}, []int{4}, -1)),
		},
	}
}

// FuzzConnection sends a node anything, as the opening of one connection and as the
// requests of another. The node must serve the next client all the same.
func FuzzConnection(f *testing.F) {
	openings := [][]byte{
		(&wire.Handshake{Timeout: timeout, HasReadOnly: true}).AppendRequest(nil), (&wire.Handshake{Session: 1}).AppendRequest(nil),
		[]byte("mntr"), []byte("dump"), []byte("\x00\x0f\xff\xff"),
	}
	for i, dialogue := range sampleDialogues() {
		f.Add(openings[i], bytes.Join(dialogue, []byte(requestSeparator)))
	}
	configure := func(cfg *embed.Config) {
		cfg.Logger, cfg.SuperDigest = slog.New(slog.DiscardHandler), acl.DigestIdentity("super:secret").ID
		cfg.Peers, cfg.DynamicMembership = map[int]string{1: "a:2888"}, true
		cfg.ClientPort.SASLUsers, cfg.ClientPort.FourLetterWords = map[string]string{"bob": "secret"}, []string{"*"}
	}
	f.Fuzz(func(t *testing.T, opening, requests []byte) {
		onSite(t, 1, configure, func(s *site) {
			require.NoError(s, s.nodes["a"].Ready(s.Context()))
			stranger, guest := s.dial("a"), s.connect("a")
			var frames []byte
			for request := range bytes.SplitSeq(requests, []byte(requestSeparator)) {
				frames = wire.EndFrame(append(jute.AppendInt(wire.BeginFrame(frames), 1), request...), len(frames))
			}
			fuzztest.Bounded(s, len(opening)+len(frames), func() {
				for c, said := range map[*stockClient][]byte{stranger: opening, guest: frames} {
					go func() { _, _ = c.Write(said) }()
					go func() { _, _ = io.Copy(io.Discard, c) }()
				}
				time.Sleep(100 * time.Millisecond)
			})
			next := s.connect("a")
			require.Equal(s, ok, next.call(backend.Request{Opcode: zkops.OpCloseSession}).Code)
		})
	})
}
