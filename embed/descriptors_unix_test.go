//go:build unix

package embed_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/test/subprocess"
)

// A logTrigger is a log that calls a function for each line that contains a phrase.
type logTrigger struct {
	phrase string
	fire   func()
}

func (l logTrigger) Write(line []byte) (int, error) {
	if strings.Contains(string(line), l.phrase) {
		l.fire()
	}
	return len(line), nil
}

func TestNodeOutlastsARealShortageOfDescriptors(t *testing.T) {
	subprocess.Run(t, func() {
		waiting, fire := context.WithCancel(t.Context())
		logger := slog.New(slog.NewTextHandler(logTrigger{"waiting for a free file descriptor", fire}, nil))
		node, err := embed.Start(embed.Config{Dir: t.TempDir(), ClientAddr: "127.0.0.1:0", SnapshotEvery: 3, Logger: logger})
		require.NoError(t, err)
		local := connect(t, node)

		var limit syscall.Rlimit
		require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := range 10 {
				mustCreate(t, t.Context(), local, fmt.Sprint("/n", i))
			}
		})
		<-waiting.Done()
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		writer.Wait()

		remote, err := client.Dial(t.Context(), node.ClientAddr().String())
		require.NoError(t, err)
		require.True(t, znodeExists(t, t.Context(), remote, "/n9"))
		require.NoError(t, remote.Close())
		require.NoError(t, node.Close())
	})
}
