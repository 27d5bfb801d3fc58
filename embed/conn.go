package embed

import (
	"context"
	"fmt"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
)

// closeTimeout is long enough for an election.
const closeTimeout = 2 * time.Second

// localConn is the backend of an in-process client.
type localConn struct {
	*pipeline.Session
	node *Node
}

func (c localConn) Close() error {
	if err := c.node.closeSessions(c.Session); err != nil {
		return fmt.Errorf("no quorum confirmed the end of the session, which will expire instead: %w", err)
	}
	return nil
}

// closeSessions waits for the ensemble to end the sessions for as long as that
// seems possible, and then lets go of them.
func (n *Node) closeSessions(sessions ...*pipeline.Session) (err error) {
	calls := make([]*backend.Call, len(sessions))
	for i, s := range sessions {
		calls[i] = s.BeginClose()
	}
	deadline := time.Now().Add(closeTimeout)
	for i, call := range calls {
		for !call.Done() && time.Now().Before(deadline) && n.replicator.Status().Quorum {
			ctx, cancel := context.WithTimeout(context.Background(), pipeline.TickInterval)
			call.Wait(ctx)
			cancel()
		}
		sessions[i].Detach()
		if call.Err != nil {
			err = call.Err
		}
	}
	return err
}
