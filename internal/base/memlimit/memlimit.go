// Package memlimit finds out how much memory the process may use. It changes no setting of the runtime.
package memlimit

import (
	"math"
	"runtime/metrics"
)

// Runtime holds the settings of Go's garbage collector.
type Runtime struct {
	// Limit is GOMEMLIMIT in bytes, or 0 if it is not set.
	Limit int64
	// GCPercent is GOGC, or 0 if it is off.
	GCPercent int64
}

// OfRuntime returns the current settings, which the program may change at any time.
func OfRuntime() Runtime {
	samples := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	r := Runtime{Limit: int64(samples[0].Value.Uint64()), GCPercent: max(int64(samples[1].Value.Uint64()), 0)}
	if r.Limit == math.MaxInt64 {
		r.Limit = 0
	}
	return r
}

// OfSystem returns how many bytes the operating system lets the process use: the physical memory or, on Linux, the
// limit of its cgroup if that is lower. It returns 0 if that is unknown.
func OfSystem() (int64, error) { return systemLimit() }
