package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// ErrLocked is returned by [TryLock] when somebody holds the lock or waits for it.
var ErrLocked = errors.New("it is locked")

// A Token stands for one hold of a lock, or one term of a leader.
type Token struct {
	// Zxid grows with each holder. Give it to an outside resource, which should refuse
	// any that is below the highest that it has seen. Holders that share a lock have
	// theirs in the order in which they came.
	Zxid int64
	// Path is the holder's node.
	Path string
}

// Write is a multi that is applied only if the token is still held, and otherwise fails
// with [ErrNotHeld]. So a holder that was paused cannot write after its successor. c
// may be any client. Like any multi, it is not sent again if its reply is lost, and then
// fails with [client.ErrOutcomeUnknown].
func (t Token) Write(ctx context.Context, c *client.Client, ops ...client.Op) ([]tree.Result, error) {
	return guarded(ctx, c, []client.Op{client.CheckOp(t.Path, tree.AnyVersion)}, ops)
}

// guarded runs ops behind steps that can fail only if something is no longer held.
func guarded(ctx context.Context, c *client.Client, guards, ops []client.Op) ([]tree.Result, error) {
	results, err := c.Multi(ctx, append(guards, ops...)...)
	switch failure, ok := errors.AsType[*tree.MultiError](err); {
	case err == nil:
		return results[len(guards):], nil
	case !ok:
		return nil, err
	case failure.Index >= len(guards):
		return nil, &tree.MultiError{Index: failure.Index - len(guards), Err: failure.Err}
	case errors.Is(err, client.ErrNoNode):
		return nil, ErrNotHeld
	default:
		return nil, failure.Err
	}
}

// A Hold is a lock, or a place in a semaphore, that has been acquired. It is safe for
// concurrent use. Release it even after its context has ended: if the session resumes,
// the others would wait for ever.
type Hold struct {
	Token
	tenure tenure
}

// Context ends when the hold is released or the session is suspended, which is before
// anybody else can acquire the lock, and soon after somebody deletes its node. It does
// not come back if the session resumes.
func (h *Hold) Context() context.Context { return h.tenure.ctx }

// Release ends the context and lets the next in line have the lock. While the session is
// suspended it does not wait, and finishes in the background. It may be called again.
func (h *Hold) Release() error { return h.tenure.release(context.Background()) }

// Lock waits for an exclusive lock. Contenders get it in the order in which they came,
// and each watches only the one before it. ctx bounds the wait, and not the hold. The
// lock is not reentrant. It is the same as Curator's InterProcessMutex on that path.
func Lock(ctx context.Context, c *client.Client, path string) (*Hold, error) {
	return contender{c: c, dir: path, kind: lockKind}.acquire(ctx)
}

// TryLock is [Lock] that fails with [ErrLocked] rather than wait for others.
func TryLock(ctx context.Context, c *client.Client, path string) (*Hold, error) {
	return contender{c: c, dir: path, kind: lockKind, impatient: true}.acquire(ctx)
}

// ReadLock waits for a lock that readers share, behind any writer that came earlier.
// With [WriteLock], it is the same as Curator's InterProcessReadWriteLock. Taking one
// while holding the other waits for ever.
func ReadLock(ctx context.Context, c *client.Client, path string) (*Hold, error) {
	return contender{c: c, dir: path, kind: readKind}.acquire(ctx)
}

// WriteLock waits for all the readers and writers that came earlier.
func WriteLock(ctx context.Context, c *client.Client, path string) (*Hold, error) {
	return contender{c: c, dir: path, kind: writeKind}.acquire(ctx)
}

// Acquire waits, in turn, for one of a semaphore's places. All its users must give the
// same number. It is the same as Curator's InterProcessSemaphoreV2 on that path.
func Acquire(ctx context.Context, c *client.Client, path string, places int) (*Hold, error) {
	if places < 1 {
		return nil, fmt.Errorf("%w: a semaphore needs at least 1 place, not %d", client.ErrBadArguments, places)
	}
	if err := tree.ValidatePath(path); err != nil {
		return nil, err
	}
	// Only the first in line watches the holders, so a release wakes one waiter.
	door, err := Lock(ctx, c, child(path, "locks"))
	if err != nil {
		return nil, err
	}
	defer door.tenure.release(ctx) //nolint:errcheck // it could make the node, so it can remove it
	return contender{c: c, dir: child(path, "leases"), kind: leaseKind, sharers: places - 1}.acquire(ctx)
}
