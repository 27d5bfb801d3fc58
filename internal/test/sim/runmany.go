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

// RunMany simulates count consecutive seeds, starting at firstSeed, with one run at a time on each core. It stops
// early if a seed fails, and then reports the error of the lowest failing seed. If progress is not nil, it is
// called with the running total after each seed.
func RunMany(firstSeed uint64, count int, progress func(Summary)) Summary {
	var (
		total   Summary
		failed  int64 // the index of the seed that total.Err is from
		mu      sync.Mutex
		taken   atomic.Int64 // how many seeds the workers have claimed
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(count); i = taken.Add(1) - 1 {
				r := Run(firstSeed+uint64(i), nil)
				mu.Lock()
				if r.Err != nil && (total.Err == nil || i < failed) {
					total.Err = r.Err
					failed = i
				}
				total.add(r)
				if progress != nil {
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
	s.Seeds++
	s.Commits += r.Commits
	s.Faults += r.Faults
	s.Steps += r.Steps
	s.Paths.Add(r.Paths)
}

func (s Summary) String() string {
	var text strings.Builder
	mean := func(n int) float64 { return float64(n) / float64(s.Seeds) }
	fmt.Fprintf(&text, "%d seeds, averaging %.0f commits, %.1f faults and %.0f steps\n",
		s.Seeds, mean(s.Commits), mean(s.Faults), mean(s.Steps))
	for path, n := range s.Paths {
		fmt.Fprintf(&text, "%10d  %v\n", n, Path(path))
	}
	return text.String()
}
