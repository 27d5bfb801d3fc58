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
	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/fuzztest"
	"github.com/zooid/zooid/internal/jute"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// requestSeparator stands where the lengths and xids would, so that a request may grow or shrink.
const requestSeparator = "\n--\n"

func sampleDialogues() [][][]byte {
	raw := func(op proto.Opcode, body []byte) []byte { return append(jute.AppendInt(nil, int32(op)), body...) }
	of := func(req backend.Request) []byte { return wire.EncodeRequest(&req)[8:] }
	a, path := create("/a", tree.Ephemeral, acl.Open()), jute.AppendString(nil, "/a")
	reads := jute.AppendBool(append(proto.AppendMultiHeader(nil, proto.OpGetData, false, -1), path...), false)
	const response = `username="b\ob",realm="zk-sasl-md5",nonce="n",nc=00000001,cnonce="c",digest-uri="zookeeper/zk-sasl-md5",response=0,authzid=bob`
	return [][][]byte{
		{of(a), of(get("/a")), of(set("/a", []byte("data"))), raw(proto.OpGetEphemerals, path), raw(proto.OpCloseSession, nil)},
		{of(backend.Request{Opcode: proto.OpMulti, Ops: []tree.Op{a.Op, set("/a", nil).Op}}), raw(proto.OpMultiRead, proto.AppendMultiHeader(reads, -1, true, -1))},
		{
			of(backend.Request{Opcode: proto.OpAddWatch, Op: a.Op, Mode: watch.Recursive}),
			of(backend.Request{Opcode: proto.OpSetWatches, Extras: &backend.Extras{Watches: []backend.Watch{{Path: "/a", Mode: watch.Exists}}}}),
			of(a), of(backend.Request{Opcode: proto.OpRemoveWatches, Op: a.Op, Mode: watch.Any}), raw(proto.OpSync, path), of(ping),
		},
		{raw(proto.OpSASL, jute.AppendString(nil, "")), raw(proto.OpSASL, jute.AppendString(nil, response))},
		{
			of(auth(acl.Digest, "super:secret")), raw(proto.OpWhoAmI, nil), raw(proto.OpBackup, nil), raw(proto.OpBackup, nil),
			raw(proto.OpReconfig, wire.EncodeReconfig([]string{"server.2=b:1:2:observer;3"}, []int{4}, -1)),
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
			require.Equal(s, ok, next.call(backend.Request{Opcode: proto.OpCloseSession}).Code)
		})
	})
}
