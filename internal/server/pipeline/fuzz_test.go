package pipeline_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// drawText mostly picks a word, so that requests often name the same znodes.
func drawText(s *fuzztest.Script, words ...string) string {
	if s.Below(8) == 7 {
		return fuzztest.Pick(s, words...) + string(s.Take(s.Below(8)))
	}
	return fuzztest.Pick(s, words...)
}

func drawOp(s *fuzztest.Script) tree.Op {
	const quota = "/zookeeper/quota/a"
	op := tree.Op{
		Kind: fuzztest.Pick(s, tree.Create, tree.Create, tree.Create, tree.Delete, tree.SetData, tree.SetACL, tree.Check),
		Path: drawText(s, "/a", "/a/b", "/a/", "/a/0000000000", "/b", "/", "", "/zookeeper", tree.ConfigPath,
			quota, quota+"/zookeeper_limits", quota+"/zookeeper_stats"),
		Version: fuzztest.Pick[int32](s, tree.AnyVersion, tree.AnyVersion, 0, 1, math.MinInt32),
		ACL:     acl.Open(),
	}
	if data := drawText(s, "null", "", "data", "countHardLimit=2,byteHardLimit=9", "count=9223372036854775807"); data != "null" {
		op.Data = []byte(data)
	}
	if s.Below(2) == 1 {
		op.Mode, op.TTL = tree.Mode(s.Below(9)-1), fuzztest.Pick[int64](s, 0, 0, 1, -1, math.MaxInt64)
	}
	if s.Below(4) == 3 {
		op.ACL = make(acl.List, s.Below(3))
		for i := range op.ACL {
			op.ACL[i] = acl.Entry{
				Scheme: drawText(s, acl.World, acl.Auth, acl.Digest, acl.IP, acl.X509, acl.SASL, acl.Super),
				ID:     drawText(s, "anyone", "", "ann:hash", "::1/64", "CN=a"),
				Perms:  acl.Perms(int8(s.Below(256))),
			}
		}
	}
	return op
}

func drawWrite(s *fuzztest.Script) (req backend.Request) {
	switch s.Below(8) {
	case 0:
		req.Opcode = zkops.OpAuth
		req.Op = tree.Op{Path: drawText(s, acl.Digest, acl.IP, acl.Super), Data: []byte(drawText(s, "ann:secret", ":", ""))}
	case 1, 2:
		req.Opcode, req.Ops = zkops.OpMulti, make([]tree.Op, s.Below(6))
		for i := range req.Ops {
			req.Ops[i] = drawOp(s)
		}
	case 3: // an opcode that need not fit
		req.Op, req.Opcode = drawOp(s), fuzztest.Pick(s, zkops.OpCreate, zkops.OpCreateContainer, zkops.OpCreateTTL, zkops.OpSetACL)
	default:
		req.Op = drawOp(s)
		req.Opcode = zkops.OpcodeOf(&req.Op)
	}
	return req
}

// FuzzAdmittedWrites checks that whatever a session may propose is answered, and leads to
// one state: on both replicas, by a replay, and through a snapshot at any point.
func FuzzAdmittedWrites(f *testing.F) {
	for seed := range byte(8) {
		script := make([]byte, 300)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		e, late, script := newEnsemble(t), newEnsemble(t).nodes[1], fuzztest.Script(input)
		var log []txnlog.Record
		commit := func() {
			for i, data := range e.proposed {
				log = append(log, txnlog.Record{Zxid: e.zxid + txnlog.Zxid(i) + 1, Data: bytes.Clone(data)})
			}
			e.commit()
			require.Equal(t, e.nodes[0].Store().Digest(), e.nodes[1].Store().Digest())
		}
		restore := func(to *pipeline.Pipeline) {
			var b bytes.Buffer
			_, err := e.nodes[0].Store().Snapshot().WriteTo(&b)
			require.NoError(t, err)
			require.NoError(t, to.Store().Restore(&b))
		}
		fuzztest.Bounded(t, 4*len(input), func() {
			a := e.attach(0, pipeline.Hello{})
			commit()
			for len(script) > 0 {
				call := a.submit(t.Context(), drawWrite(&script))
				commit()
				require.True(t, call.Done())
				if script.Below(64) == 63 {
					restore(e.nodes[1])
				}
			}
			require.NoError(t, late.Store().Apply(log))
			require.Equal(t, e.nodes[0].Store().Digest(), late.Store().Digest())

			a.BeginClose()
			commit()
			restore(late)
			require.Equal(t, e.nodes[0].Store().Digest(), late.Store().Digest())
		})
	})
}
