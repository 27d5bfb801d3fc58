package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/tree"
)

// A healthyClient makes light, well-behaved calls during a scenario, and records how they went.
type healthyClient struct {
	reads, writes latencies
	suspended     bool
}

// start connects the client, which then writes and reads every 10 ms. The returned function stops the client, and
// returns an error if a call failed or the client was suspended.
func (h *healthyClient) start(ctx context.Context, addr string) (stop func() error, err error) {
	const path = "/healthy"
	c, err := client.Dial(ctx, addr, client.WithSessionTimeout(4*time.Second))
	if err != nil {
		return nil, err
	}
	connected := c.Context()
	if _, err := c.Create(ctx, path, nil, client.Ephemeral); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	var failure error
	stopCalls := every(ctx, 10*time.Millisecond, func() {
		if failure != nil {
			return // calls that fail at once would lower the median
		}
		began := time.Now()
		_, writeErr := c.Set(ctx, path, []byte(path), tree.AnyVersion)
		written := time.Now()
		_, _, readErr := c.Get(ctx, path)
		h.reads = append(h.reads, time.Since(written).Seconds()*1000)
		h.writes = append(h.writes, written.Sub(began).Seconds()*1000)
		failure = cmp.Or(writeErr, readErr)
	})
	return func() error {
		defer c.Close()
		stopCalls()
		h.suspended = connected.Err() != nil
		if err := cmp.Or(failure, context.Cause(connected)); err != nil {
			return fmt.Errorf("the healthy client: %w", err)
		}
		return nil
	}, nil
}

// latencies are in milliseconds.
type latencies []float64

func (l latencies) String() string {
	if len(l) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f, %.0f", harness.Median(l), slices.Max(l))
}
