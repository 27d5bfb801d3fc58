package state_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

func reloaded(t *testing.T, m *state.Machine) *state.Machine {
	var b bytes.Buffer
	_, err := m.Freeze().WriteTo(&b)
	require.NoError(t, err)
	loaded, err := state.Load(&b)
	require.NoError(t, err)
	require.Equal(t, m.Digest(), loaded.Digest())
	return loaded
}

// FuzzApply applies any records, even those that no node would propose. One replica runs
// through, and the other starts from a snapshot halfway.
func FuzzApply(f *testing.F) {
	const separator = "\n--\n"
	create := func(path string, mode tree.Mode, ttl int64) tree.Op {
		return tree.Op{Kind: tree.Create, Path: path, Data: []byte("countHardLimit=2"), ACL: acl.Open(), Mode: mode, TTL: ttl}
	}
	write := func(op tree.Op) zkops.Record { return zkops.Record{Opcode: zkops.OpcodeOf(&op), Op: op} }
	multi := func(ops ...tree.Op) zkops.Record { return zkops.Record{Opcode: zkops.OpMulti, Ops: ops} }
	const quota = "/zookeeper/quota/a"
	ann := []acl.Identity{{Scheme: acl.SASL, ID: "ann"}}
	for _, records := range [][]zkops.Record{
		{write(create("/a", tree.Container, 0)), write(create("/a/", tree.TTLSequential, 1)), write(tree.Op{Kind: tree.Reap, Path: "/a/0000000000"})},
		{write(create("/a", tree.Ephemeral, 0)), write(tree.Op{Kind: tree.Describe}), {Opcode: zkops.OpCloseSession}},
		{{Opcode: zkops.OpAuth, Identities: ann}, write(tree.Op{Kind: tree.SetACL, Path: "/", ACL: acl.List{{Scheme: acl.Auth, Perms: acl.All}}})},
		{{Opcode: zkops.OpCreateSession}, {Opcode: zkops.OpResumeSession, Identities: ann}, {Opcode: zkops.OpExpireSession}},
		{
			multi(create(quota, 0, 0), create(quota+"/zookeeper_limits", 0, 0), create(quota+"/zookeeper_stats", 0, 0), create("/a", 0, 0)),
			multi(tree.Op{Kind: tree.SetData, Path: "/a"}, tree.Op{Kind: tree.Delete, Path: "/a", Version: 1}, tree.Op{Kind: tree.Check, Path: "/a"}),
		},
	} {
		var log [][]byte
		for _, r := range records {
			r.Token, r.Session, r.EnforceQuotas = token, withSession().session, true
			log = append(log, r.Encode())
		}
		f.Add(bytes.Join(log, []byte(separator)))
	}

	f.Fuzz(func(t *testing.T, log []byte) {
		through, restarted := withSession().Machine, withSession().Machine
		records := bytes.Split(log, []byte(separator))
		for i, data := range records {
			if i == len(records)/2 {
				restarted = reloaded(t, restarted)
			}
			var r zkops.Record
			var want, got state.Outcome
			entry := &txnlog.Record{Zxid: txnlog.Zxid(through.Zxid + 1), Time: 1000 * int64(i)}
			fuzztest.Bounded(t, len(log), func() {
				if r.Decode(data) != nil {
					return
				}
				// Counted from the present, so that a record is the next wherever it stands.
				s, _ := through.Sessions.Find(r.Token)
				r.Sequence += s.Sequence + 1
				through.Apply(entry, &r, &want)
				restarted.Apply(entry, &r, &got)
			})
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
			require.Equal(t, through.Digest(), restarted.Digest())
		}
		reloaded(t, through)
	})
}
