package embedtest_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkPartitionTest measures how much real time the example's partition test takes. Only a test can open a
// synctest bubble, so the benchmark runs the test binary again.
func BenchmarkPartitionTest(b *testing.B) {
	test := exec.Command(os.Args[0], "-test.v", "-test.run=^TestTheExampleHolds$", fmt.Sprint("-test.count=", b.N))
	out, err := test.CombinedOutput()
	require.NoError(b, err, string(out))
	require.Contains(b, string(out), "--- PASS: TestTheExampleHolds")
}
