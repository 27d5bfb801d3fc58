package recipe

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/client"
)

// idBlock is how many ids one write reserves.
const idBlock = 1000

// IDs hands out positive numbers that are unique among all users of its path. The ids from one IDs value increase. They
// are reserved in blocks of 1,000, so there are gaps, and ids from different processes are not ordered by time. IDs is
// safe for concurrent use.
type IDs struct {
	counter *Counter
	// lock guards the fields below. It is a semaphore so that a caller can stop waiting when its context ends.
	lock *semaphore.Weighted
	// The ids from lastUsed+1 to lastReserved are available.
	lastUsed, lastReserved int64
}

// NewIDs returns a source of ids that keeps a [Counter] at path.
func NewIDs(c *client.Client, path string) *IDs {
	return &IDs{counter: NewCounter(c, path), lock: semaphore.NewWeighted(1)}
}

// Next returns a new id. It contacts the ensemble only when the current block is used up.
func (ids *IDs) Next(ctx context.Context) (id int64, err error) {
	if err := ids.lock.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer ids.lock.Release(1)
	if ids.lastUsed == ids.lastReserved {
		if err := ids.reserve(ctx); err != nil {
			return 0, err
		}
	}
	ids.lastUsed++
	return ids.lastUsed, nil
}

// reserve reserves the next block. If the outcome of a reservation is unknown, it simply reserves another block,
// because an unused block only leaves a gap in the ids.
func (ids *IDs) reserve(ctx context.Context) error {
	return retry(ctx, ids.counter.c, func() error {
		last, err := ids.counter.Add(ctx, idBlock)
		if err == nil {
			ids.lastUsed, ids.lastReserved = last-idBlock, last
		}
		return err
	})
}
