package tree

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMillionChildrenKeepTheirOrderAndReuseSlots(t *testing.T) {
	const count = manyChildren
	tree := New()
	write(t, tree, createOp("/p", Persistent))
	txn := &Txn{}
	create := createOp("", Persistent)
	for i := range count {
		create.Path = "/p/" + strconv.Itoa(i)
		mustApply(t, tree, txn, &create)
	}
	pages := len(tree.nodes.pages)

	// Deleting and recreating the even children moves them after the odd ones.
	var odd, even []string
	for i := 0; i < count; i += 2 {
		even = append(even, strconv.Itoa(i))
		odd = append(odd, strconv.Itoa(i+1))
		create.Path = "/p/" + strconv.Itoa(i)
		mustApply(t, tree, txn, &Op{Kind: Delete, Path: create.Path})
		mustApply(t, tree, txn, &create)
	}

	names, stat, err := tree.Children(nil, "/p")
	require.NoError(t, err)
	assert.True(t, slices.Equal(append(odd, even...), names), "children are out of order")
	assert.EqualValues(t, 2*count, stat.Cversion)
	assert.Len(t, tree.nodes.pages, pages, "freed slots were not reused")
}

func TestDeepTreeIsWalkedAndReloaded(t *testing.T) {
	const depth = 2000
	tree := New()
	for i := range depth {
		path := strings.Repeat("/d", i+1)
		write(t, tree, createOp(path, Persistent), createOp(path+"-sibling", Persistent))
	}
	loaded, err := Load(bytes.NewReader(snapshotOf(t, tree.Freeze())))
	require.NoError(t, err)
	count, err := loaded.CountDescendants(nil, "/d")
	require.NoError(t, err)
	assert.Equal(t, 2*(depth-1), count)
}

func TestReapableFindsTheFewDueAmongMany(t *testing.T) {
	tree, paths := filledTree(t, 5000, TTL) // paths[i] is due after time 1001+i
	mustApply(t, tree, &Txn{Time: 500}, &Op{Kind: SetData, Path: paths[0]})
	assert.Equal(t, paths[1:100], tree.Reapable(1101, 1000))
	assert.Len(t, tree.Reapable(1101, 7), 7)
	assert.Empty(t, tree.Reapable(1101, 0))
}
