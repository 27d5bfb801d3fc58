package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

// MB is the unit in which memory and disk use are given.
const MB = 1e6

// ErrNotLinux is the error that the measuring programs return on other systems.
var ErrNotLinux = errors.New("this measurement works only on Linux")

// Figures maps the names of metrics to their values.
type Figures map[string]float64

// ParseFigures reads the lines that start with a name and a number, and skips the rest.
func ParseFigures(text []byte) Figures {
	figures := Figures{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 {
			if n, err := strconv.ParseFloat(words[1], 64); err == nil {
				figures[words[0]] = n
			}
		}
	}
	return figures
}

// Metrics fetches a server's Prometheus metrics.
func Metrics(ctx context.Context, s *ensemble.Server) (Figures, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.HTTPAddr+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // an idle connection would show in the server's descriptors and goroutines
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL, reply.Status)
	}
	text, err := io.ReadAll(reply.Body)
	return ParseFigures(text), err
}

// DiskUse adds up the sizes of a server's files. It skips a file that the server purges during the call.
func DiskUse(s *ensemble.Server) (bytes float64) {
	entries, _ := os.ReadDir(s.Dir) // a failure shows as a use of zero
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			bytes += float64(info.Size())
		}
	}
	return bytes
}

// Await waits until a metric is at or below the limit on each of the servers.
func Await(ctx context.Context, metric string, limit float64, servers ...*ensemble.Server) error {
	for _, s := range servers {
		for {
			figures, err := Metrics(ctx, s)
			if err != nil {
				return err
			}
			now, found := figures[metric]
			if !found {
				return fmt.Errorf("%s has no metric %q", s.Addr, metric)
			}
			if now <= limit {
				break
			}
			if err := Sleep(ctx, 250*time.Millisecond); err != nil {
				return fmt.Errorf("%s of %s is still %.0f, above %.0f: %w", metric, s.Addr, now, limit, err)
			}
		}
	}
	return nil
}

// Sleep waits for d. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

// PeakMB returns a server's peak resident memory.
func PeakMB(s *ensemble.Server) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process().Pid))
	return ParseFigures(status)["VmHWM:"] * 1024 / MB, err
}
