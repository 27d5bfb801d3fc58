package recipe

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSequenceNodesKeepTheirOrderWhenTheCounterWrapsAround(t *testing.T) {
	for _, k := range []nodeKind{lockKind, readKind, itemKind} {
		for _, first := range []int32{0, math.MaxInt32 - 2, -1_000_000_002, -3} {
			var want []sequenceNode
			var names []string
			for i := range int32(6) {
				name := fmt.Sprintf("%s%s%010d", uniquePrefix(), k, first+i)
				want = append(want, sequenceNode{name, k, first + i})
				names = append(names, name)
			}
			slices.Reverse(names)
			require.Equal(t, want, oldestFirst(names))
		}
	}
}

func TestOtherNamesAreNotSequenceNodes(t *testing.T) {
	names := []string{"", "0000000001", "lock-", "lock-1", "lock-00000000x1", "lock-9999999999", "other-0000000001"}
	require.Empty(t, parseSequenceNodes(names))
}
