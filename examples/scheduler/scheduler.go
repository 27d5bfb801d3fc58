package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
)

type job struct {
	id             int64
	leader, worker string
	term           context.Context // ends before the next leader's term begins
}

// A replica is one copy of the service. The leader assigns jobs to all the replicas.
type replica struct {
	name string
	jobs chan<- job
}

func (r replica) serve(ctx context.Context, cfg embed.Config) error {
	node, err := embed.Start(cfg)
	if err != nil {
		return err
	}
	defer node.Close()
	return recipe.Supervise(ctx, node.Connect, r.run) // calls r.run again if the session expires
}

func (r replica) run(ctx context.Context, c *client.Client) error {
	_, joinErr := recipe.Join(ctx, c, "/cron/workers", r.name, nil)
	workers, groupErr := recipe.FollowGroup(ctx, c, "/cron/workers")
	pauseMillis, valueErr := recipe.FollowValue(ctx, c, "/cron/pause", recipe.JSON[int])
	if err := errors.Join(joinErr, groupErr, valueErr); err != nil {
		return err
	}
	ids := recipe.NewIDs(c, "/cron/ids")

	return recipe.Lead(ctx, c, "/cron/leader", []byte(r.name), func(term context.Context, token recipe.Token) error {
		for {
			select {
			case <-term.Done():
				return nil
			case <-time.After(time.Duration(max(pauseMillis.Get().Value, 100)) * time.Millisecond):
			}
			id, err := ids.Next(term)
			if err != nil {
				return err
			}
			members := workers.Get().Value
			if len(members) == 0 {
				continue
			}
			worker := members[id%int64(len(members))].Name
			// The write is fenced, so a leader that was paused and replaced cannot record a job.
			if _, err := token.Write(term, c, client.CreateOp(fmt.Sprint("/cron/job-", id), []byte(worker))); err != nil {
				return err
			}
			select {
			case r.jobs <- job{id, r.name, worker, term}:
			case <-term.Done():
			}
		}
	})
}
