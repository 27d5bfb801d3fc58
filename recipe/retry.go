package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// interrupted reports whether a call failed for a reason that a resume would mend.
func interrupted(err error) bool {
	return errors.Is(err, client.ErrSuspended) || errors.Is(err, client.ErrConnectionLost) || errors.Is(err, client.ErrOutcomeUnknown)
}

// awaitLive waits out a suspension.
func awaitLive(ctx context.Context, c *client.Client) error {
	if ctx.Err() != nil || c.State().Live() {
		return ctx.Err()
	}
	for state := range c.States(ctx) {
		if state.Live() {
			return nil
		} else if state.Final() {
			return context.Cause(c.Context())
		}
	}
	return ctx.Err()
}

// retry runs try, which must be safe to repeat, until it is not interrupted. Its error is
// never ErrOutcomeUnknown: that is for the write that the user asked for.
func retry(ctx context.Context, c *client.Client, try func() error) error {
	for {
		if err := awaitLive(ctx, c); err != nil {
			return err
		}
		live := c.Context()
		if err := try(); !interrupted(err) {
			return err
		} else if errors.Is(err, client.ErrSuspended) { // which a read can find before the state says so
			select {
			case <-live.Done():
			case <-ctx.Done():
			}
		}
	}
}

// retryWrite is retry for the write that the user asked for. try is told whether an earlier
// attempt may have been applied, and if no later one gets an answer, the error says so.
func retryWrite(ctx context.Context, c *client.Client, try func(unsure bool) error) error {
	var unsure bool
	err := retry(ctx, c, func() error {
		err := try(unsure)
		unsure = unsure || errors.Is(err, client.ErrOutcomeUnknown)
		return err
	})
	if unsure && err != nil && ignore(err, ctx.Err(), context.Cause(c.Context())) == nil {
		return fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
	return err
}

// ensure makes a persistent node and its ancestors, unless it is there.
func ensure(ctx context.Context, c *client.Client, path string) error {
	_, err := c.Create(ctx, path, nil, client.Parents)
	return ignore(err, client.ErrNodeExists)
}

// inDir runs try, and makes dir whenever try finds that missing. A container can go
// again at any moment.
func inDir(ctx context.Context, c *client.Client, dir string, try func() error) error {
	for {
		if err := try(); !errors.Is(err, client.ErrNoNode) {
			return err
		}
		if _, err := c.Create(ctx, dir, nil, client.Container, client.Parents); ignore(err, client.ErrNodeExists, client.ErrNoNode) != nil {
			return err
		}
		// Only a missing chroot can make the top of the path missing.
		if _, rooted, err := c.Exists(ctx, "/"); err == nil && !rooted {
			return &client.Error{Op: "create", Path: "/", Err: client.ErrNoNode}
		}
	}
}

func ignore(err error, harmless ...error) error {
	for _, h := range harmless {
		if errors.Is(err, h) {
			return nil
		}
	}
	return err
}

// failedStep returns the index of the step at which a multi failed, or -1.
func failedStep(err error) int {
	if failure, ok := errors.AsType[*tree.MultiError](err); ok {
		return failure.Index
	}
	return -1
}

// awaitChange runs look, and then waits for the watch that it has set, unless it is
// done. Every wake-up leads to another look: no event is trusted for more than that.
func awaitChange(ctx context.Context, c *client.Client, look func(*client.OneShot) (done bool, err error)) error {
	for done := false; !done; {
		err := retry(ctx, c, func() (err error) {
			var change client.OneShot
			defer change.Stop()
			if done, err = look(&change); err == nil && !done {
				_, err = change.Wait(ctx)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitGone waits until there is no node at path.
func awaitGone(ctx context.Context, c *client.Client, path string) error {
	return awaitChange(ctx, c, func(change *client.OneShot) (bool, error) {
		_, _, err := c.Get(ctx, path, change) // unlike Exists, it sets no watch on nothing
		return errors.Is(err, client.ErrNoNode), ignore(err, client.ErrNoNode)
	})
}

func child(dir, name string) string {
	if dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}
