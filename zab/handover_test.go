package zab_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// Commit is a proposal followed by a flush. A leader that is handing over drops the proposal, so it must not answer
// the flush.
func TestCommitThatALeaderDropsDuringAHandOverIsNotAcknowledged(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader := e.leader()
		// The hand-over cannot finish while the leader waits for this follower to catch up.
		release := e.stall(e.followers()[0], "log-")
		e.commit(leader, "first")
		var handOver sync.WaitGroup
		handOver.Go(func() { assert.NoError(e, leader.HandOver(e.within(time.Minute))) })
		synctest.Wait()

		err := leader.Commit(e.within(time.Minute), []byte("second"))
		release(nil)
		handOver.Wait()
		e.settle()

		if err == nil {
			assert.Contains(e, leader.all(), "second", "an acknowledged record is lost")
		}
		assert.Contains(e, leader.all(), "first")
	})
}
