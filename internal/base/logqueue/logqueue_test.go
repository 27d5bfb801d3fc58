package logqueue_test

import (
	"bytes"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/logqueue"
)

// An output is a buffer that calls the function before ahead of each write.
type output struct {
	bytes.Buffer
	before func() error
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.before(); err != nil {
		return 0, err
	}
	return o.Buffer.Write(p)
}

func TestBlockedLogDropsLinesAndSaysSoLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblocked := make(chan struct{})
		out := &output{before: func() error {
			<-unblocked
			return nil
		}}
		logger, queue := logqueue.Wrap(slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{AddSource: true})))
		logger.Info("first")
		synctest.Wait()
		for i := range 1024 + 7 {
			logger.With("node", 1).WithGroup("g").Info("queued", "i", i)
		}
		require.EqualValues(t, 7, queue.Dropped())

		began := time.Now()
		queue.Flush()
		queue.Flush()
		require.Equal(t, time.Second, time.Since(began), "only the first Flush waits")

		close(unblocked)
		synctest.Wait()
		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		require.Len(t, lines, 1+1+1024)
		require.Regexp(t, `level=WARN .*dropped log lines.* lines=7$`, lines[1])
		require.Regexp(t, `source=\S+logqueue_test.go:\d+ msg=queued node=1 g.i=1023$`, lines[1025])
		require.Contains(t, lines[1025], began.Format("15:04:05.000"), "a line keeps the time at which it was logged")
	})
}

func TestFailingHandlerLosesOnlyItsLine(t *testing.T) {
	failures := map[string]func() error{
		"error": func() error { return io.ErrClosedPipe },
		"panic": func() error { panic("broken") },
		"exit": func() error {
			runtime.Goexit()
			return nil
		},
	}
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			out := &output{before: fail}
			logger, queue := logqueue.Wrap(slog.New(slog.NewTextHandler(out, nil)))
			logger.Info("lost")
			queue.Flush()
			out.before = func() error { return nil }
			logger.Debug("disabled")
			logger.Info("written")
			queue.Flush()

			require.EqualValues(t, 1, queue.Dropped())
			require.Contains(t, out.String(), "msg=written")
			require.Contains(t, out.String(), "lines=1")
			require.NotContains(t, out.String(), "disabled")
		})
	}
}

func TestWrappingTwiceSharesTheQueue(t *testing.T) {
	logger, queue := logqueue.Wrap(nil)
	_, shared := logqueue.Wrap(logger.With("node", 1))
	require.Same(t, queue, shared)
}
