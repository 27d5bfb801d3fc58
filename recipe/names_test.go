package recipe

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEntriesKeepTheirOrderAsTheCounterWrapsAround(t *testing.T) {
	for _, k := range []kind{lockKind, readKind, itemKind} {
		for _, first := range []int32{0, math.MaxInt32 - 2, -1_000_000_002, -3} {
			var want []entry
			var names []string
			for i := range int32(6) {
				name := fmt.Sprintf("%s%s%010d", uniquePrefix(), k, first+i)
				want, names = append(want, entry{name, k, first + i}), append(names, name)
			}
			slices.Reverse(names)
			require.Equal(t, want, oldestFirst(names))
		}
	}
}

func TestOtherNamesAreNotEntries(t *testing.T) {
	require.Empty(t, entries([]string{"", "0000000001", "lock-", "lock-1", "lock-00000000x1", "lock-9999999999", "other-0000000001"}))
}
