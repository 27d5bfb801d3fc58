package embed

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// The probes ask only the replicator: the pipeline's lock is held while a write applies.

// A voter is caught up if, within catchUpTime, it is heard to have applied what was
// committed when the probe came. No count of writes would suit every load.
const (
	catchUpTime = 500 * time.Millisecond
	catchUpPoll = 25 * time.Millisecond
)

// readyNow is Ready without the wait.
func (n *Node) readyNow() error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := n.Ready(ctx); err != nil {
		return errors.New(strings.TrimSuffix(err.Error(), ": "+ctx.Err().Error()))
	}
	return nil
}

func (n *Node) safeToStop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	target := newestCommit(n.replicator.Status())
	for {
		if err := n.Err(); err != nil {
			return err
		}
		objection := objectionToStopping(n.replicator.Status(), target)
		if objection == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return objection
		case <-time.After(catchUpPoll):
		}
	}
}

func objectionToStopping(s zab.Status, target txnlog.Zxid) error {
	if s.Changing {
		return errors.New("a change of the membership is under way")
	}
	var seated, fit int
	var unfit []string
	for _, node := range s.Nodes {
		if !node.Seated {
			continue
		}
		seated++
		if node.ID == s.ID {
			continue
		}
		if why := unfitness(node, target); why != "" {
			unfit = append(unfit, fmt.Sprintf("; node %d %s", node.ID, why))
		} else {
			fit++
		}
	}
	if majority := seated/2 + 1; fit < majority {
		return fmt.Errorf("a majority is %d of %d voters, and without node %d there would be %d%s", majority, seated, s.ID, fit, strings.Join(unfit, ""))
	}
	return nil
}

// unfitness says why a voter could not carry the ensemble, if it could not.
func unfitness(node zab.NodeStatus, target txnlog.Zxid) string {
	switch {
	case node.Role == zab.Unreachable:
		return "is unreachable"
	case !node.Voter:
		return "has not been admitted yet"
	case node.Role == zab.Looking:
		return "has no leader, or is catching up"
	case node.Applied < target:
		return fmt.Sprintf("lags, at zxid %v of %v", node.Applied, target)
	}
	return ""
}
