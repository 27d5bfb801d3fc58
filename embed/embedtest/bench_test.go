package embedtest_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// The real time of the example's partition test. Only a test can open a synctest
// bubble, so this runs the test binary again.
func BenchmarkPartitionTest(b *testing.B) {
	out, err := exec.Command(os.Args[0], "-test.v", "-test.run=^TestTheExampleHolds$", fmt.Sprint("-test.count=", b.N)).CombinedOutput()
	require.NoError(b, err, string(out))
	require.Contains(b, string(out), "--- PASS: TestTheExampleHolds")
}
