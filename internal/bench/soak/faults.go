package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

// faults counts the kills of leaders and of followers, and the pauses.
type faults struct{ leaders, followers, pauses int }

func (f faults) String() string {
	return fmt.Sprintf("Faults: %d kills of a leader, %d of a follower, %d pauses of the survivor as leader.",
		f.leaders, f.followers, f.pauses)
}

// inject applies the same schedule of faults in every period, so that the periods can be compared. The survivor is
// never killed: if it leads when the leader is due to be killed, it is paused instead. The schedule stops when ctx
// ends, but a restarted server runs until the second context, lifetime, ends.
func (f *faults) inject(ctx, lifetime context.Context, s *soak) error {
	schedule := []struct {
		from, to float64 // when the server is down, as fractions of a period
		leader   bool
	}{
		{0.05, 0.06, false},
		{0.15, 0.18, true},
		{0.30, 0.75, false}, // long enough that the follower needs a snapshot to catch up
		{0.85, 0.86, true},
	}
	for period := range periods {
		until := func(part float64) time.Duration { return time.Until(s.at(float64(period) + part)) }
		for _, fault := range schedule {
			if err := rig.Sleep(ctx, until(fault.from)); err != nil {
				return err
			}
			victim, followers, err := s.Roles(ctx)
			if err != nil {
				return err
			}
			switch {
			case !fault.leader:
				f.followers++
				followers = slices.DeleteFunc(followers, func(other *ensemble.Server) bool {
					return other == s.survivor
				})
				victim = followers[rand.IntN(len(followers))]
			case victim != s.survivor:
				f.leaders++
			default:
				f.pauses++
				if err := pause(victim.Process(), time.Second); err != nil {
					return err
				}
				continue
			}
			victim.Kill()
			if err := errors.Join(rig.Sleep(ctx, until(fault.to)), victim.Start(lifetime)); err != nil {
				return err
			}
		}
	}
	_, _, err := s.Roles(ctx)
	return err
}
