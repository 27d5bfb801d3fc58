package zab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// catchUpTime is how long a voter has to show that it is alive, and has applied what was
// committed when the question came. No count of records would suit every load.
const catchUpTime = 500 * time.Millisecond

// SafeToStop returns nil if the ensemble would keep its quorum without this node: a majority of
// the voters are other nodes that count, are up to date and reach each other, and the membership
// is not changing. Otherwise it returns the reason, within about half a second.
//
// It reserves nothing. Two nodes may both pass it, so stop one at a time.
func (r *Replicator) SafeToStop(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	report := r.replica.Report()
	question := stopQuestion{self: r.cfg.ID, askedAt: report.Ticks, committed: report.Committed}
	for _, n := range report.Nodes {
		question.committed = max(question.committed, n.Applied)
	}
	for {
		if err := r.Err(); err != nil {
			return err
		}
		objection := question.objection(r.replica.Report())
		if objection == nil || !pause(brief) {
			return objection
		}
	}
}

type stopQuestion struct {
	self      int
	askedAt   uint64 // the tick
	committed txnlog.Zxid
}

func (q stopQuestion) objection(report core.Report) error {
	if changing(&report) {
		return errors.New("a change of the membership is under way")
	}
	var fit []core.NodeReport
	var reasons []string
	seated := 0
	for _, node := range report.Nodes {
		if !node.Configured {
			continue
		}
		seated++
		if node.ID == q.self {
			continue
		}
		if why := q.unfitness(node); why != "" {
			reasons = append(reasons, fmt.Sprintf("; node %d %s", node.ID, why))
		} else {
			fit = append(fit, node)
		}
	}
	majority := seated/2 + 1
	remaining := largestConnected(fit, majority)
	if remaining >= majority {
		return nil
	}
	for _, node := range fit {
		for _, other := range fit {
			if slices.Contains(node.Unheard, other.ID) {
				reasons = append(reasons, fmt.Sprintf("; node %d does not hear node %d", node.ID, other.ID))
			}
		}
	}
	return fmt.Errorf("a majority is %d of %d voters, and without node %d there would be %d%s",
		majority, seated, q.self, remaining, strings.Join(reasons, ""))
}

// unfitness says why a voter could not carry the ensemble, if it could not.
func (q stopQuestion) unfitness(node core.NodeReport) string {
	switch {
	case !node.Heard:
		return "is unreachable"
	case !node.Active:
		return "has not been admitted yet"
	case node.Leader == 0:
		return "has no leader, or is catching up"
	case node.Applied < q.committed:
		return fmt.Sprintf("lags, at zxid %v of %v", node.Applied, q.committed)
	case node.Echoed <= q.askedAt:
		return "has not answered a heartbeat yet"
	}
	return ""
}

// largestConnected returns the size of the largest group in which all hear each other, or any
// size that is enough.
func largestConnected(nodes []core.NodeReport, enough int) (largest int) {
	for i, node := range nodes {
		if largest >= min(enough, len(nodes)-i) {
			break
		}
		neighbours := slices.DeleteFunc(slices.Clone(nodes[i+1:]), func(other core.NodeReport) bool {
			return slices.Contains(node.Unheard, other.ID) || slices.Contains(other.Unheard, node.ID)
		})
		largest = max(largest, 1+largestConnected(neighbours, enough-1))
	}
	return largest
}
