package main

// Each scenario in this file is a neighbour: one client that makes a few very large requests. The healthy client's
// worst latencies should stay close to those of the scenario named quiet.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/raw"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/tree"
)

const (
	// parent is the znode whose children the neighbour reads, owns or watches.
	parent = "/parent"
	// repeats is how often a neighbour makes a long read.
	repeats = 5
)

// onEachChild returns a preparation that opens the neighbour's session, and sends one request for each of the given
// number of children.
func onEachChild(op raw.Op, children int) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) (err error) {
		const batch = 1000
		if err := t.create([]byte(parent), nil); err != nil {
			return err
		}
		t.neighbour, err = t.dial()
		if err != nil {
			return err
		}
		for i := 1; i <= children; i++ {
			t.neighbour.Send(op, fmt.Appendf(nil, "%s/child-%d", parent, i), nil)
			if i%batch != 0 && i != children {
				continue
			}
			if err := t.neighbour.Drain(raw.Ignore); err != nil {
				return err
			}
		}
		return rig.Sleep(ctx, 2*time.Second) // so that a snapshot of these writes does not fall in the measurement
	}
}

func stayQuiet(ctx context.Context, _ *trial) (string, error) {
	return "no neighbour", rig.Sleep(ctx, 2*time.Second)
}

// repeat makes a long read several times, and reports its mean duration.
func repeat(read func() error) (outcome string, err error) {
	began := time.Now()
	for i := 0; i < repeats && err == nil; i++ {
		err = read()
	}
	return fmt.Sprintf("%d ms each", time.Since(began).Milliseconds()/repeats), err
}

func listChildren(_ context.Context, t *trial) (string, error) {
	return repeat(func() error { return t.neighbour.Call(raw.GetChildren, []byte(parent)) })
}

// watchRecursively has a client inside the target's process start a recursive watch. A client on the network would
// read the znodes one by one instead.
func watchRecursively(ctx context.Context, t *trial) (string, error) {
	c, err := client.Dial(ctx, t.target.Addr)
	if err != nil {
		return "", err
	}
	defer c.Close()
	request := watchRequestPath(t.target.Process().Pid)
	return repeat(func() error {
		if _, err := c.Create(ctx, request, nil); err != nil {
			return err
		}
		return awaitPresence(ctx, c, request, false)
	})
}

// closeNeighbour returns a load that closes the neighbour's session, and waits until the servers' metric has fallen
// by the given amount.
func closeNeighbour(metric string, fall float64) loadFunc {
	return func(ctx context.Context, t *trial) (string, error) {
		before, err := rig.Metrics(ctx, t.target)
		if err != nil {
			return "", err
		}
		began := time.Now()
		t.neighbour.Close()
		err = rig.Await(ctx, metric, before[metric]-fall, t.Servers...)
		outcome := fmt.Sprintf("all gone %.1f s after the close", time.Since(began).Seconds())
		return outcome, errors.Join(err, rig.Sleep(ctx, hold)) // a server may still be freeing their memory
	}
}

// recountQuota sends one multi that creates and deletes the totals of a quota 7,000 times. ZooKeeper's rule is that
// each creation counts the quota's subtree.
func recountQuota(ctx context.Context, t *trial) (string, error) {
	const quota = "/zookeeper/quota" + parent
	c, err := client.Dial(ctx, t.target.Addr, client.WithSessionTimeout(longTimeout))
	if err != nil {
		return "", err
	}
	defer c.Close()
	ops := []client.Op{client.CreateOp(quota, nil)}
	for range 7000 {
		ops = append(ops,
			client.CreateOp(quota+"/zookeeper_stats", nil),
			client.DeleteOp(quota+"/zookeeper_stats", tree.AnyVersion))
	}
	began := time.Now()
	_, err = c.Multi(ctx, ops...)
	took := time.Since(began).Milliseconds()
	if errors.Is(err, client.ErrTooLarge) || errors.Is(err, client.ErrBadArguments) {
		return fmt.Sprintf("refused in %d ms", took), nil
	}
	return fmt.Sprintf("applied in %d ms", took), err
}
