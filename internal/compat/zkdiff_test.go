package compat

import (
	"fmt"
	"net/netip"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

func TestRandomRequestsGetZooKeepersReplies(t *testing.T) {
	seeds, ops := 10, 20000
	if testing.Short() {
		seeds, ops = 1, 5000
	}
	for seed := 1; seed <= seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			args := []string{"-B", "testdata/zkdiff", "--seed", fmt.Sprint(seed), "--ops", fmt.Sprint(ops)}
			for _, command := range []ensemble.Command{ensemble.Apache(root), zooid} {
				e := start(t, ensemble.Config{
					Command: command, Size: 1,
					Settings: suiteSettings("forceSync=no"), Env: []string{"JVMFLAGS=" + shortLivedJVM},
				})
				args = append(args, fmt.Sprint(netip.MustParseAddrPort(e.Servers[0].Addr).Port()))
			}

			out := run(t, exec.CommandContext(t.Context(), python, args...))

			t.Log(out)
			assert.Equal(t, fmt.Sprintf("%d ops, 0 differences", ops), lastLine(out))
		})
	}
}
