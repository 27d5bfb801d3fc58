package compat

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

func TestOurSuitesPassOnApacheZooKeeper(t *testing.T) {
	for _, suite := range []struct {
		pkg         string
		leastWrites int64
	}{
		{"client", 1000},
		{"recipe", 1000},
	} {
		t.Run(suite.pkg, func(t *testing.T) {
			addr := start(t, ensemble.Config{
				Command:  ensemble.Apache(root),
				Size:     1,
				Settings: suiteSettings("tickTime=200"),
				Env:      []string{"JVMFLAGS=-Dznode.container.checkIntervalMs=200 " + shortLivedJVM},
			}).Servers[0].Addr
			cmd := exec.CommandContext(t.Context(), "go", "test", "-C", root, "./"+suite.pkg,
				"-count=1", "-v", "-timeout=2m")
			cmd.Env = append(os.Environ(), "ZOOID_TEST_SERVER="+addr)

			out := run(t, cmd)

			// A suite that ignored ZOOID_TEST_SERVER would pass too, so check that it wrote to this server. On a
			// standalone server, the latest zxid is the number of writes so far.
			stat, err := connect(t, addr).Set("/", nil, anyVersion)
			require.NoError(t, err)
			t.Logf("%d passed, %d skipped, %d writes",
				strings.Count(out, "--- PASS"), strings.Count(out, "--- SKIP"), stat.Mzxid)
			assert.GreaterOrEqual(t, stat.Mzxid, suite.leastWrites, "the suite hardly used the server")
		})
	}
}
