package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

// jvmHeap returns a JVM's live heap. It asks for a histogram of the live objects, which forces a full collection.
func jvmHeap(ctx context.Context, s *ensemble.Server) (float64, error) {
	out, err := exec.CommandContext(ctx, "jcmd", strconv.Itoa(s.Process().Pid), "GC.class_histogram").CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("jcmd: %w\n%s", err, out)
	}
	total := regexp.MustCompile(`(?m)^Total +\d+ +(\d+)`).FindSubmatch(out)
	if total == nil {
		return 0, fmt.Errorf("jcmd gave no total: %q", out)
	}
	return strconv.ParseFloat(string(total[1]), 64)
}

// goHeap returns a zooid server's live heap. It fetches the metrics repeatedly, until the garbage from serving
// them has caused two collections. Two are needed because the first may have begun before this call. The live heap
// is then derived from the collector's next goal.
func goHeap(ctx context.Context, s *ensemble.Server) (float64, error) {
	const collections = "go_gc_duration_seconds_count"
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	first, err := rig.Metrics(ctx, s)
	now := first
	for err == nil && now[collections] < first[collections]+2 {
		now, err = rig.Metrics(ctx, s)
	}
	if err != nil {
		return 0, fmt.Errorf("waiting for a collection: %w", err)
	}
	live := now["go_memstats_next_gc_bytes"] / (1 + now["go_gc_gogc_percent"]/100)
	// The goal has a minimum, so it overstates a nearly empty heap.
	return min(live, now["go_memstats_heap_alloc_bytes"]), nil
}
