package backup

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/test/fuzztest"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

var trueDigest = regexp.MustCompile(`the znodes have digest (\w+),`)

// loadWithFixedDigest loads a state. If the tree's stored digest is wrong, it patches in the digest that the
// error reports and loads again, so that the fuzzer gets past that check.
func loadWithFixedDigest(content []byte) (*state.Machine, error) {
	const digestOffset = 12
	m, err := state.Load(bytes.NewReader(content))
	if err == nil || !trueDigest.MatchString(err.Error()) {
		return m, err
	}
	digest, _ := strconv.ParseUint(trueDigest.FindStringSubmatch(err.Error())[1], 16, 64)
	if at := bytes.Index(content, []byte("ZTRE")); at >= 0 {
		binary.LittleEndian.PutUint64(content[at+digestOffset:], digest)
	}
	return state.Load(bytes.NewReader(content))
}

func encoded(t testing.TB, m *state.Machine) []byte {
	var b bytes.Buffer
	_, err := m.Freeze().WriteTo(&b)
	require.NoError(t, err)
	return b.Bytes()
}

// FuzzStoredState reads its input as a backup, as the content of a snapshot file, and as the state inside
// either. A state that loads must accept operations, and must survive being stored and loaded again.
func FuzzStoredState(f *testing.F) {
	file, err := os.ReadFile("testdata/v1/backup")
	require.NoError(f, err)
	_, m, err := Read(bytes.NewReader(file))
	require.NoError(f, err)
	snapshot, _, err := txnlog.OpenSnapshotFile("testdata/v1/data/snapshot-0000000200000001-1")
	require.NoError(f, err)
	defer snapshot.Close()
	content, err := io.ReadAll(snapshot)
	require.NoError(f, err)
	for _, seed := range [][]byte{file, content, encoded(f, m), encoded(f, state.New())} {
		f.Add(seed)
	}

	f.Fuzz(func(t *testing.T, content []byte) {
		var m *state.Machine
		content = slices.Clone(content)
		fuzztest.Bounded(t, len(content), func() {
			_, _, _ = Read(bytes.NewReader(content))
			_, _ = ReadSnapshot(bytes.NewReader(content), 1)
			m, _ = loadWithFixedDigest(content)
		})
		source := Source{state: bytes.NewReader(content)}
		if m != nil {
			source.Zxid = txnlog.Zxid(m.Zxid)
			source.Digest = m.Digest()
		}
		var file bytes.Buffer
		require.NoError(t, source.Write(&file))
		_, _, err := Read(&file)
		require.Equal(t, m != nil, err == nil, "%v", err)
		if m != nil {
			requireWorks(t, m)
		}
	})
}

func requireWorks(t *testing.T, m *state.Machine) {
	txn := &tree.Txn{Zxid: 1, Time: math.MaxInt64, Caller: acl.Caller{{Scheme: acl.Super}}, EnforceQuotas: true}
	m.Restart(1)
	for _, path := range m.Tree.Reapable(txn.Time, 100) {
		_, _ = m.Tree.Apply(txn, &tree.Op{Kind: tree.Reap, Path: path})
	}
	for _, node := range slices.Collect(m.Tree.Walk(txn.Caller, "/")) {
		_, _, _ = m.Tree.ACL(nil, node.Path)
		create := &tree.Op{Kind: tree.Create, Path: node.Path + "/", ACL: acl.Open(), Mode: tree.PersistentSequential}
		_, _ = m.Tree.Apply(txn, create)
	}
	again, err := state.Load(bytes.NewReader(encoded(t, m)))
	require.NoError(t, err)
	require.Equal(t, m.Digest(), again.Digest())
}
