package memlimit

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestLowestLimitOfTheCgroupAndItsAncestorsCounts(t *testing.T) {
	const physical = 1000
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroups": {nil, physical},
		"no limit":   {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, physical},
		"version 2, limited by a parent": {map[string]string{
			"proc/self/cgroup":                  "0::/pod/app\n",
			"sys/fs/cgroup/pod/app/memory.high": "600\n",
			"sys/fs/cgroup/pod/memory.max":      "500\n",
		}, 500},
		"version 1, mounted at the top": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/other\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "300\n",
		}, 300},
	} {
		t.Run(name, func(t *testing.T) {
			root := fstest.MapFS{}
			for path, content := range c.files {
				root[path] = &fstest.MapFile{Data: []byte(content)}
			}
			limit, err := lowerToCgroup(root, physical)
			require.NoError(t, err)
			require.Equal(t, c.want, limit)
		})
	}
}
