package recipe

import (
	"context"
	"errors"

	"github.com/zooid/zooid/client"
)

// A Connector opens a session. A node's Connect method is one.
type Connector func(context.Context, ...client.Option) (*client.Client, error)

// Supervise runs f on a session, and again on a new one whenever the session has expired,
// or f has failed because it was suspended or its connection broke. That includes
// [context.Canceled] after a suspension, which is how work under a hold's context ends.
// Otherwise it returns f's result, or connect's error.
//
// f's context ends with ctx or with the session, and lives through a suspension. The
// session is closed when f returns, so no run meets the ephemerals of an earlier one for
// longer than they take to expire.
func Supervise(ctx context.Context, connect Connector, f func(context.Context, *client.Client) error, opts ...client.Option) error {
	for {
		c, err := connect(ctx, opts...)
		if err != nil {
			return err
		}
		if again, err := runOn(ctx, c, f); !again {
			return err
		}
	}
}

func runOn(ctx context.Context, c *client.Client, f func(context.Context, *client.Client) error) (again bool, err error) {
	defer c.Close() // if that fails, the session expires
	run, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		for state := range c.States(run) {
			if state.Final() {
				end(context.Cause(c.Context()))
			}
		}
	}()
	live := c.Context()
	err = f(run, c)
	cutShort := errors.Is(err, context.Canceled) && errors.Is(context.Cause(live), client.ErrSuspended)
	lost := cutShort || c.State() == client.Expired || errors.Is(err, client.ErrSuspended) || errors.Is(err, client.ErrConnectionLost)
	return lost && ctx.Err() == nil, err
}
