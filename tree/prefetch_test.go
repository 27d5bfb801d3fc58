package tree_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/tree"
)

func TestPrefetchTakesAnyPathsAndChangesNothing(t *testing.T) {
	dt := tree.New()
	paths := []string{"", "/", "no slash", "/missing"}
	for i := range 40 {
		paths = append(paths, fmt.Sprint("/n", i))
		_, err := dt.Apply(&tree.Txn{Zxid: 1}, &tree.Op{Kind: tree.Create, Path: paths[len(paths)-1], ACL: acl.Open()})
		require.NoError(t, err)
	}
	before := dt.Digest()
	dt.Prefetch(paths)
	dt.Prefetch(nil)
	require.Equal(t, before, dt.Digest())
}
