package tree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
)

// requireExactFootprint checks the running footprint against one that is counted from the znodes.
func requireExactFootprint(t require.TestingT, tree *DataTree) {
	var want Footprint
	for _, at := range tree.aclIDs {
		want.Total += aclFootprint(tree.acls.get(at).list)
	}
	for n := range tree.subtree(tree.nodes.get(rootID)) {
		znode := tree.plannedZnode(n.path())
		want.Total += znode.size()
		if znode.transient {
			want.Transient += znode.size()
		}
	}
	require.Equal(t, want, tree.Footprint())
}

func TestGrowthPredictsTheFootprint(t *testing.T) {
	large := strings.Repeat("x", 1000)
	private := acl.List{{Scheme: acl.Digest, ID: "user:hash", Perms: acl.All}}
	for name, c := range map[string]struct {
		ops   []Op
		first int
	}{
		"create":             {[]Op{createDataOp("/new", large)}, 0},
		"ephemeral":          {[]Op{createOp("/lock", Ephemeral)}, 0},
		"container":          {[]Op{createOp("/locks", Container)}, 0},
		"same size":          {[]Op{setDataOp("/old", large)}, -1},
		"smaller":            {[]Op{setDataOp("/old", "")}, -1},
		"shared ACL":         {[]Op{{Kind: SetACL, Path: "/old", ACL: acl.ReadOnly(), Version: AnyVersion}}, -1},
		"new ACL":            {[]Op{{Kind: SetACL, Path: "/old", ACL: private, Version: AnyVersion}}, 0},
		"move":               {[]Op{deleteOp("/old"), createDataOp("/new", large)}, 1},
		"shrink twice":       {[]Op{setDataOp("/old", ""), setDataOp("/old", ""), createDataOp("/new", large)}, 2},
		"create then delete": {[]Op{createOp("/lock", Ephemeral), deleteOp("/lock")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			tree := New()
			write(t, tree, createDataOp("/old", large))
			before := tree.Footprint()
			growth, first := tree.Growth(c.ops)
			write(t, tree, c.ops...)
			require.Equal(t, Footprint{before.Total + growth.Total, before.Transient + growth.Transient}, tree.Footprint())
			require.Equal(t, c.first, first)
		})
	}
}
