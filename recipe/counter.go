package recipe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zooid/zooid/client"
)

// A Counter is a shared 64-bit number, kept as decimal text. It starts at 0. It is safe
// for concurrent use.
type Counter struct {
	c    *client.Client
	path string
	// turn keeps this process's own callers from making each other try again.
	turn chan struct{}
}

// NewCounter returns the counter at path.
func NewCounter(c *client.Client, path string) *Counter {
	return &Counter{c, path, make(chan struct{}, 1)}
}

// Get returns the latest value.
func (n *Counter) Get(ctx context.Context) (int64, error) {
	value, _, err := n.read(ctx, client.Linearizable)
	return value, ignore(err, client.ErrNoNode)
}

func (n *Counter) read(ctx context.Context, opts ...client.ReadOption) (value int64, version int32, err error) {
	err = retry(ctx, n.c, func() error {
		data, stat, err := n.c.Get(ctx, n.path, opts...)
		if text := strings.TrimSpace(string(data)); text != "" {
			if value, err = strconv.ParseInt(text, 10, 64); err != nil {
				return fmt.Errorf("%q holds %.40q, which is no counter", n.path, text)
			}
		}
		version = stat.Version
		return err
	})
	return value, version, err
}

// Add adds delta, exactly once, and returns the sum. Only if ctx or the session ends
// meanwhile can it fail with [client.ErrOutcomeUnknown]. It refuses to overflow.
func (n *Counter) Add(ctx context.Context, delta int64) (int64, error) {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		value, version, err := n.read(ctx)
		if errors.Is(err, client.ErrNoNode) {
			if err = ensure(ctx, n.c, n.path); err == nil {
				continue
			}
		}
		sum := value + delta
		if err == nil && (sum < value) != (delta < 0) {
			err = fmt.Errorf("%w: adding %d to the %d in %q would overflow", client.ErrBadArguments, delta, value, n.path)
		}
		if err == nil {
			err = commitOnce(ctx, n.c, n.path, client.SetOp(n.path, strconv.AppendInt(nil, sum, 10), version))
		}
		if err == nil {
			return sum, nil
		} else if !errors.Is(err, client.ErrBadVersion) {
			return 0, err
		}
	}
}

// idBlock is how many ids one write reserves.
const idBlock = 1000

// IDs hands out positive numbers that no other user of its path ever gets. Those from one
// IDs grow. It reserves them in blocks of 1,000, so there are gaps, and ids from different
// processes are not in order of time. It is safe for concurrent use.
type IDs struct {
	counter *Counter
	block   chan span // holds the one span, unless somebody is using it
}

// A span is the ids in (used, last].
type span struct{ used, last int64 }

// NewIDs returns a source of ids that keeps a [Counter] at path.
func NewIDs(c *client.Client, path string) *IDs {
	ids := &IDs{NewCounter(c, path), make(chan span, 1)}
	ids.block <- span{}
	return ids
}

// Next returns an id. It needs the ensemble only when a block has run out.
func (ids *IDs) Next(ctx context.Context) (int64, error) {
	var s span
	select {
	case s = <-ids.block:
		defer func() { ids.block <- s }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if s.used == s.last {
		last, err := ids.counter.Add(ctx, idBlock)
		if err != nil {
			return 0, err
		}
		s = span{last - idBlock, last}
	}
	s.used++
	return s.used, nil
}
