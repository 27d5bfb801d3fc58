package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
)

const formatFixture = "../../internal/datadir/backup/testdata/v1"

func inspected(args ...string) (string, error) {
	var out strings.Builder
	cmd := inspectCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(args)
	err := cmd.Execute()
	return out.String(), err
}

func TestInspectListsEachKindOfPathAndHidesSecretsByDefault(t *testing.T) {
	hash := acl.DigestIdentity("ann:secret").ID
	for path, c := range map[string]struct{ flag, want string }{
		"data":                             {"--records", `multi check "/new" create "/old/seq-" size=5`},
		"data/log-0000000300000001-1":      {"--records", "0x300000001 membership voters=[1 2] outgoing=[1]\n"},
		"data/snapshot-0000000200000001-1": {"--znodes", `"/old/private" acl=digest:ann:x:cdrwa`},
		"backup":                           {"--znodes", `"/new/private" size=6`},
	} {
		path = filepath.Join(formatFixture, path)
		out, err := inspected(path, c.flag)
		require.NoError(t, err)
		require.Contains(t, out, c.want)
		require.Contains(t, out, "no damage found")
		require.NotContains(t, out, hash)
		require.NotContains(t, out, "data=")

		out, err = inspected(path, c.flag, "--json", "--hashes", "--data")
		require.NoError(t, err)
		require.Contains(t, out, hash)
		require.Contains(t, out, `"data":"`)
		for line := range strings.Lines(out) {
			require.JSONEq(t, line, line)
		}
	}
}

func TestInspectNamesTheFileAndOffsetOfDamage(t *testing.T) {
	for file, want := range map[string]string{
		"data/log-0000000300000008-2":      "offset 68",
		"data/snapshot-0000000200000001-1": "offset 20",
		"backup":                           "offset 50",
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(formatFixture)))
		path := filepath.Join(dir, file)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		content[120] ^= 1
		require.NoError(t, os.WriteFile(path, content, 0o600))
		top, _, _ := strings.Cut(file, "/")
		for _, target := range []string{path, filepath.Join(dir, top)} {
			_, err = inspected(target)
			require.ErrorContains(t, err, filepath.Base(path))
			require.ErrorContains(t, err, want)
			require.Equal(t, exitFailure, exitStatus(err))
		}
	}
}
