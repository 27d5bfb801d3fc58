package tree

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDescribeSetsTheConfigDespiteItsACLAndReportsIt(t *testing.T) {
	tree := New()
	write(t, tree, Op{Kind: Describe, Data: []byte("one")}, Op{Kind: Describe, Data: []byte("two")})
	require.Len(t, tree.Changes(), 1)
	assert.Equal(t, DataChanged, tree.Changes()[0].Kind)
	assert.Equal(t, ConfigPath, tree.Changes()[0].Path)

	data, stat, err := tree.Get(nil, ConfigPath)
	require.NoError(t, err)
	assert.Equal(t, "two", data.String())
	assert.Equal(t, Stat{Mzxid: 2, Mtime: 2, Version: -1, Aversion: -1, DataLength: 3}, stat)
}

func TestBytesAndEphemeralCountFollowWritesAndSurviveASnapshot(t *testing.T) {
	tree := New()
	empty := tree.Bytes()
	assert.EqualValues(t, len("/"+"/zookeeper"+ConfigPath+quotaPath), empty)
	write(t, tree, createDataOp("/a", "abc"), setDataOp("/a", "abcde"), createOp("/e", Ephemeral), createOp("/f", Ephemeral))
	other := createOp("/g", Ephemeral)
	mustApply(t, tree, &Txn{Session: 8}, &other)

	loaded, err := Load(bytes.NewReader(snapshotOf(t, tree.Freeze())))
	require.NoError(t, err)
	for _, tree := range []*DataTree{tree, loaded} {
		assert.EqualValues(t, len("/aabcde/e/f/g"), tree.Bytes()-empty)
		assert.Equal(t, 3, tree.EphemeralCount())
		tree.DeleteEphemerals(&Txn{Session: 7})
		assert.EqualValues(t, len("/aabcde/g"), tree.Bytes()-empty)
		assert.Equal(t, 1, tree.EphemeralCount())
	}
}
