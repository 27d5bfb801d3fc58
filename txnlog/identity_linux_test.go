package txnlog_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/txnlog"
)

// The first log is never closed, as after kill -9. Removing the lock file simulates the exit of its process.
func TestLiveCopyWrittenBackOverTheFilesOfAKilledNodeIsNoticed(t *testing.T) {
	for name, putBack := range map[string]bool{"put back": true, "only chowned": false} {
		t.Run(name, func(t *testing.T) {
			f := onDisk(t, segmentSize)
			f.add(recordRange(1, 1, 2))
			marker, err := txnlog.OS().(txnlog.Identifier).Identify(f.files("marker")[0])
			require.NoError(t, err)
			if !marker.Reserved {
				t.Skip("the file system of the temporary directory cannot set space aside")
			}
			saved := filepath.Join(t.TempDir(), "saved")
			require.NoError(t, exec.Command("cp", "-a", f.dir, saved).Run())
			require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 9, Current: 9}))

			if putBack {
				require.NoError(t, exec.Command("cp", "-a", saved+"/.", f.dir).Run())
			} else {
				require.NoError(t, exec.Command("chown", "-R", "--reference", saved, f.dir).Run())
			}
			require.NoError(t, os.Remove(filepath.Join(f.dir, "lock")))
			log, err := txnlog.Open(f.dir, txnlog.Options{})
			require.NoError(t, err)
			defer log.Close()
			require.Equal(t, putBack, log.Recovered().Copied)
		})
	}
}
