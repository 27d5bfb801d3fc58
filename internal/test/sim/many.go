package sim

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// A Summary adds up many runs.
type Summary struct {
	Seeds int
	Result
}

// RunMany simulates count seeds from first on, one on each core, until one fails.
// The error is that of the lowest seed to fail, whichever core ran it.
// progress, if not nil, is called after each.
func RunMany(first uint64, count int, progress func(Summary)) Summary {
	var (
		total   Summary
		failed  int64
		mu      sync.Mutex
		taken   atomic.Int64
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(count); i = taken.Add(1) - 1 {
				r := Run(first+uint64(i), nil)
				mu.Lock()
				if r.Err != nil && (total.Err == nil || i < failed) {
					total.Err, failed = r.Err, i
				}
				if total.add(r); progress != nil {
					progress(total)
				}
				mu.Unlock()
				if r.Err != nil {
					taken.Store(int64(count))
				}
			}
		})
	}
	workers.Wait()
	return total
}

func (s *Summary) add(r Result) {
	s.Seeds, s.Commits, s.Faults, s.Steps = s.Seeds+1, s.Commits+r.Commits, s.Faults+r.Faults, s.Steps+r.Steps
	s.Paths.Add(r.Paths)
}

func (s Summary) String() string {
	var text strings.Builder
	each := func(n int) float64 { return float64(n) / float64(s.Seeds) }
	fmt.Fprintf(&text, "%d seeds, averaging %.0f commits, %.1f faults and %.0f steps\n", s.Seeds, each(s.Commits), each(s.Faults), each(s.Steps))
	for path, n := range s.Paths {
		fmt.Fprintf(&text, "%10d  %v\n", n, Path(path))
	}
	return text.String()
}
