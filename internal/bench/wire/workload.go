package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/zooid/zooid/internal/bench/raw"
)

// A workload keeps a fixed number of requests, its window, in flight on each session. In a label, "30 x 100" means
// 30 sessions with a window of 100.
type workload struct {
	name, label      string
	sessions, window int
	watchers         int // further sessions that watch the first key; the rate then counts their events
	next             chooser
}

// A chooser returns a session's next request, given that the session has already sent n requests.
type chooser func(keys [][]byte, session int, n int32) (op raw.Op, path []byte)

func workloads() []workload {
	return []workload{
		pipelinedWrites(),
		{"read", "getData, 30 x 100", 30, 100, 0, get},
		{"mixed", "90% getData, 30 x 100", 30, 100, 0, mixed},
		{"callers", "setData, 64 x 1", 64, 1, 0, set},
		{"single", "setData on the leader, 1 x 1", 1, 1, 0, set},
		{"churn", "Create and delete, 30 x 100", 30, 100, 0, churn},
		{"fanout", "Events to 300 watchers, 1 x 16", 1, 16, 300, setWatched},
	}
}

func pipelinedWrites() workload { return workload{"write", "setData, 30 x 100", 30, 100, 0, set} }

func set(keys [][]byte, _ int, _ int32) (raw.Op, []byte) {
	return raw.SetData, keys[rand.IntN(len(keys))]
}

func get(keys [][]byte, _ int, _ int32) (raw.Op, []byte) {
	return raw.GetData, keys[rand.IntN(len(keys))]
}

func setWatched(keys [][]byte, _ int, _ int32) (raw.Op, []byte) { return raw.SetData, keys[0] }

func mixed(keys [][]byte, session int, n int32) (raw.Op, []byte) {
	if rand.IntN(10) == 0 {
		return set(keys, session, n)
	}
	return get(keys, session, n)
}

func churn(_ [][]byte, session int, n int32) (raw.Op, []byte) {
	return [2]raw.Op{raw.Create, raw.Delete}[n%2], fmt.Appendf(nil, "%s/churn-%d-%d", parent, session, n/2)
}
