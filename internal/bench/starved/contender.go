package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

const lockPath = "/lock"

// A scenario says what happens to the holder in one round. Its process is starved in all of them.
type scenario struct {
	Check check
	Cut   bool // whether its node is also cut off from the others
}

var scenarios = []scenario{
	{checkLock, true}, {checkChild, true}, {checkFreshChild, true},
	{checkLock, false}, {checkChild, false}, {checkFreshChild, false},
}

// A contender is the program of one process.
type contender struct {
	settings
	network *cuttableTCP
	output  *json.Encoder
}

// runChild runs a node and contends for the lock, until the process is killed.
func runChild(ctx context.Context, encodedSettings string) error {
	con := contender{network: &cuttableTCP{}, output: json.NewEncoder(os.Stdout)}
	if err := json.Unmarshal([]byte(encodedSettings), &con.settings); err != nil {
		return err
	}
	node, err := embed.Start(embed.Config{
		ID: con.ID, Peers: con.Peers, Dir: con.Dir, Transport: con.network, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer node.Close()
	return recipe.Supervise(ctx, node.Connect, con.contend, client.WithSessionTimeout(con.Timeout))
}

func (con contender) contend(ctx context.Context, c *client.Client) error {
	for {
		if err := con.holdOnce(ctx, c); err != nil {
			return err
		}
	}
}

// holdOnce acquires the lock, runs a round, and releases the lock.
func (con contender) holdOnce(ctx context.Context, c *client.Client) error {
	hold, err := recipe.Lock(ctx, c, lockPath)
	if err != nil {
		return err
	}
	defer hold.Release() //nolint:errcheck // the session created the node, so it can delete it
	r := report{Node: con.ID, Token: hold.Zxid, Acquired: time.Now()}
	if err := con.output.Encode(r); err != nil {
		return err
	}
	r.Scenario, err = nextScenario(hold.Context(), c)
	if err != nil {
		return err
	}
	con.network.cut.Store(r.Scenario.Cut)
	r.LastLive = con.work(hold.Context(), r.Scenario.Check)
	r.Lost = hold.Context().Err() != nil
	con.network.cut.Store(false)
	return con.output.Encode(r)
}

// nextScenario waits until the other processes have recovered and wait for the lock, so that a successor starts as
// early as it can. It counts the rounds in the version of the lock's znode.
func nextScenario(ctx context.Context, c *client.Client) (*scenario, error) {
	for {
		contenders, _, err := c.Children(ctx, lockPath)
		if err != nil {
			return nil, err
		}
		if len(contenders) >= nodeCount {
			break
		}
		if !sleep.For(ctx, 20*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	stat, err := c.Set(ctx, lockPath, nil, tree.AnyVersion)
	if err != nil {
		return nil, err
	}
	return &scenarios[int(stat.Version-1)%len(scenarios)], nil
}
