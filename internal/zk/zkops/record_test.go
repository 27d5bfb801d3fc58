package zkops_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
)

const headerSize = 28

func everyOp() []tree.Op {
	list := acl.List{{Scheme: acl.Digest, ID: "u:h", Perms: acl.Read}, {Scheme: acl.Auth, Perms: -1}}
	return []tree.Op{
		{Kind: tree.Create, Path: "/null", ACL: list},
		{Kind: tree.Create, Path: "/empty", Data: []byte{}, ACL: acl.List{}, Mode: tree.EphemeralSequential},
		{Kind: tree.Create, Path: "/container", Data: []byte("c"), ACL: list, Mode: tree.Container},
		{Kind: tree.Create, Path: "/ttl", Data: []byte("t"), ACL: list, Mode: tree.TTLSequential, TTL: 1 << 39},
		{Kind: tree.Delete, Path: "/a", Version: tree.AnyVersion},
		{Kind: tree.SetData, Path: "/a", Data: []byte{0, 255}, Version: 7},
		{Kind: tree.SetACL, Path: "/a", ACL: list, Version: 8},
		{Kind: tree.Check, Path: "/a", Version: 9},
		{Kind: tree.Reap, Path: "/a"},
	}
}

func everyRecord() []zkops.Record {
	who := []acl.Identity{acl.DigestIdentity("u:p"), {Scheme: acl.Super}}
	attach := zkops.Attach{
		Server:   255,
		Previous: 1 << 63,
		Timeout:  1500 * time.Millisecond,
		Password: session.HashPassword([]byte("p")),
	}
	records := []zkops.Record{
		{Opcode: zkops.OpCreateSession, Attach: attach},
		{Opcode: zkops.OpResumeSession, Attach: attach, Identities: who},
		{Opcode: zkops.OpAuth, Identities: who},
		{Opcode: zkops.OpAuth},
		{Opcode: zkops.OpCloseSession},
		{Opcode: zkops.OpExpireSession},
		{Opcode: zkops.OpMulti},
		{Opcode: zkops.OpMulti, Ops: everyOp()},
		{Opcode: zkops.OpCreate, Op: everyOp()[0]},
	}
	for _, op := range everyOp() {
		records = append(records, zkops.Record{Opcode: zkops.OpcodeOf(&op), Op: op})
	}
	return records
}

func TestEveryRecordRoundTripsAfterNumbering(t *testing.T) {
	for _, want := range everyRecord() {
		want.Token = 1<<64 - 1
		encoded := want.Encode()
		want.Sequence, want.Session = 1<<63+1, -5
		zkops.Number(encoded, want.Sequence, want.Session)
		require.Equal(t, want.Encode(), encoded)

		var got zkops.Record
		require.NoError(t, got.Decode(encoded))
		require.Equal(t, want, got)
	}
}

func TestRecordFormatIsStable(t *testing.T) {
	op := tree.Op{Path: "/a", Data: []byte("x"), Version: -1}
	r := zkops.Record{Sequence: 1, Session: 2, Token: 3, Opcode: zkops.OpSetData, Op: op}
	const header = "0000000000000001" + "0000000000000002" + "0000000000000003" + "00" + "00000005"
	const body = "000000022f61" + "0000000178" + "ffffffff"
	require.Equal(t, header+body, hex.EncodeToString(r.Encode()))
}

func TestRecordIsReadableEvenIfItsOperationContradictsItsOpcode(t *testing.T) {
	for _, r := range everyRecord() {
		for _, r.Op = range everyOp() {
			require.NoError(t, new(zkops.Record).Decode(r.Encode()), "opcode %d, %+v", r.Opcode, r.Op)
		}
	}
}

func TestSizeOfBoundsAStepOfAMulti(t *testing.T) {
	empty := len((&zkops.Record{Opcode: zkops.OpMulti}).Encode())
	for _, op := range everyOp() {
		r := zkops.Record{Opcode: zkops.OpMulti, Ops: []tree.Op{op}}
		require.LessOrEqual(t, len(r.Encode())-empty, zkops.SizeOf(&op))
	}
}

func TestTruncatedOrUnknownRecordIsRefused(t *testing.T) {
	for _, r := range everyRecord() {
		encoded := r.Encode()
		for n := range encoded {
			require.Error(t, new(zkops.Record).Decode(encoded[:n]), "opcode %d, %d bytes", r.Opcode, n)
		}
	}
	unknown := zkops.Record{Opcode: 999}
	require.ErrorContains(t, new(zkops.Record).Decode(unknown.Encode()), "unknown opcode 999")
}

func TestCorruptRecordIsRefusedOrCanBeEncodedAgain(t *testing.T) {
	records := everyRecord()
	rapid.Check(t, func(t *rapid.T) {
		for _, r := range records {
			b := r.Encode()
			for range 3 {
				b[rapid.IntRange(headerSize-1, len(b)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
			var got zkops.Record
			if got.Decode(b) == nil {
				require.NoError(t, new(zkops.Record).Decode(got.Encode()))
			}
		}
	})
}
