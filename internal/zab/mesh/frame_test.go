package mesh

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/internal/zab/core"
)

// samples returns messages of many kinds, with their fields filled in.
func samples() []core.Message {
	members := core.Membership{
		Zxid: 7, Cluster: 9, Voters: []core.Voter{{ID: 1, Disk: 2}}, Outgoing: []core.Voter{{ID: 1, Disk: 3}},
	}
	state := core.NodeState{Disk: 1, BootstrapList: "\x01\xff", Role: core.Leading}
	records := []core.Record{{Zxid: 2, Time: 3, Control: true, Data: []byte("a")}}
	return []core.Message{
		{Body: &core.Heartbeat{NodeState: state, Checkpoints: [2]core.Checkpoint{{Zxid: 1, Digest: 1 << 63}}}},
		{SyncAttempt: 1, Body: &core.FollowerInfo{Disk: 2, Accepted: 3}},
		{SyncAttempt: 2, Body: &core.LeaderInfo{Epoch: 4}},
		{SyncAttempt: 3, Body: &core.AckEpoch{Position: core.Position{Epoch: 1, Last: 2}, Fresh: true}},
		{SyncAttempt: 4, Body: &core.Snap{Zxid: 5, Data: []byte("chunk"), Last: true, Membership: members}},
		{SyncAttempt: 5, Body: &core.AckSnap{Installed: true}},
		{SyncAttempt: 6, Body: &core.NewLeader{Mode: core.Trunc, Common: 1, Last: 2}},
		{SyncAttempt: 7, Body: &core.Proposal{Prev: 1, Commit: 1, Round: 2}, Records: records},
		{SyncAttempt: 8, Body: &core.Ack{Durable: 1, Synced: true, Round: 2}},
		{SyncAttempt: 9, Body: &core.UpToDate{Commit: 1}},
		{SyncAttempt: 10, Body: &core.Forward{}, Records: []core.Record{{Data: []byte("b")}}},
		{SyncAttempt: 11, Body: &core.Question{ID: 1, Data: []byte("q"), Flush: true}},
		{SyncAttempt: 12, Body: &core.Answer{ID: 1, Data: []byte("a"), After: 2}},
		{SyncAttempt: 13, Body: &core.Dismiss{}},
	}
}

func readerOf(stream []byte) *frameReader {
	return &frameReader{in: bufio.NewReader(bytes.NewReader(stream))}
}

func TestEveryMessageSurvivesTheWire(t *testing.T) {
	var stream []byte
	var codec msgpack.Codec
	for _, m := range samples() {
		stream = appendFrame(stream, &codec, m)
	}
	frames := readerOf(stream)
	for _, want := range samples() {
		got, err := frames.next()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := frames.next()
	require.ErrorIs(t, err, io.EOF)
}

func TestFrameWithAFlippedBitIsRefused(t *testing.T) {
	for _, m := range samples() {
		frame := appendFrame(nil, new(msgpack.Codec), m)
		for bit := range 8 * len(frame) {
			damaged := bytes.Clone(frame)
			damaged[bit/8] ^= 1 << (bit % 8)
			_, err := readerOf(damaged).next()
			require.Error(t, err)
		}
	}
}
