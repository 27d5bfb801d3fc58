package tree

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuietWritesLeaveTheSameTreeAndNoChanges(t *testing.T) {
	normal, quiet := New(), New()
	for _, op := range []Op{
		createDataOp(quotaPath+"/a", ""),
		createDataOp(quotaPath+"/a"+limitsName, ""),
		createDataOp(quotaPath+"/a"+totalsName, ""),
		createDataOp("/a", "one"),
		createDataOp("/a/b", "two"),
		setDataOp("/a", "three"),
		deleteOp("/a/b"),
	} {
		mustApply(t, normal, &Txn{Zxid: 1}, &op)
		mustApply(t, quiet, &Txn{Zxid: 1, Quiet: true}, &op)
		require.NotEmpty(t, normal.Changes())
		require.Empty(t, quiet.Changes())
		require.Equal(t, normal.Digest(), quiet.Digest())
	}
}
