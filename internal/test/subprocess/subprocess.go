// Package subprocess runs a test in a process of its own, for a test that needs or changes a setting of the whole
// process.
package subprocess

import (
	"os"
	"os/exec"
	"testing"
)

// variable is set in the environment of the new process.
const variable = "ZOOID_TEST_SUBPROCESS"

// FIPSOnly is the setting that makes Go refuse every algorithm that FIPS 140 does not approve.
const FIPSOnly = "GODEBUG=fips140=only"

// Run starts the test binary again, with the given additions to its environment, and runs the function body there.
// The test must be a top-level one, and must do nothing else.
func Run(t *testing.T, body func(), env ...string) {
	t.Helper()
	if os.Getenv(variable) != "" {
		body()
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), variable+"=1")
	cmd.Env = append(cmd.Env, env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
