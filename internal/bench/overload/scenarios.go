package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/raw"
	"github.com/zooid/zooid/internal/bench/rig"
)

const (
	small, large = 100, 1_000_000  // bytes in a value
	hold         = 5 * time.Second // how long unread replies and idle connections are left in place
)

// A loadFunc overloads the trial's target server. It returns a short summary for the table's Outcome column.
type loadFunc func(context.Context, *trial) (outcome string, err error)

type scenario struct {
	name string
	// prepare, if set, runs before the healthy client starts, so its load is not measured.
	prepare    func(context.Context, *trial) error
	load       loadFunc
	promisedMB float64 // if not zero, a stricter cap on memory than the -memory flag
	slowDisk   bool    // one follower runs on a slow disk
	hosted     bool    // each server has a client in its own process: see serveAsHost
}

func scenarios() []scenario {
	const million = 1_000_000
	return []scenario{
		{name: "unread", load: unread(1), promisedMB: 150},
		{name: "unread-50", load: unread(50)},
		{name: "watcher", load: unreadEvents(1)},
		{name: "watcher-50", load: unreadEvents(50)},
		{name: "idle-sockets", load: idle(connect)},
		{name: "idle-sessions", load: idle(handshake)},
		{name: "flood-small", load: writes(small)},
		{name: "flood-large", load: writes(large)},
		{name: "slow-disk", load: outrunFollower, slowDisk: true},
		{name: "expiry", load: expireTogether},
		{name: "quiet", prepare: onEachChild(raw.Create, million), load: stayQuiet},
		{name: "list", prepare: onEachChild(raw.Create, million), load: listChildren},
		{name: "recursive-watch", prepare: onEachChild(raw.Create, million), load: watchRecursively, hosted: true},
		{name: "ephemerals", prepare: onEachChild(raw.CreateEphemeral, million/2), load: closeNeighbour("zooid_znodes", million/2)},
		{name: "watches", prepare: onEachChild(raw.AddWatch, million), load: closeNeighbour("zooid_watches", million)},
		{name: "quota", prepare: onEachChild(raw.Create, million/10), load: recountQuota},
	}
}

// unread makes each of the clients request a gigabyte of replies, and never read them.
func unread(clients int) loadFunc {
	return func(ctx context.Context, t *trial) (string, error) {
		const replies = 1000
		path := []byte("/large")
		if err := t.create(path, make([]byte, large)); err != nil {
			return "", err
		}
		err := runParallel(ctx, clients, func(int) error {
			s, err := t.dial()
			if err != nil {
				return err
			}
			for range replies {
				s.Send(raw.GetData, path, nil)
			}
			return s.Flush()
		})
		return fmt.Sprintf("%d GB asked for", clients*replies*large/1e9), errors.Join(err, rig.Sleep(ctx, hold))
	}
}

// unreadEvents floods a znode with changes, while its watchers never read their events.
func unreadEvents(watchers int) loadFunc {
	return func(ctx context.Context, t *trial) (string, error) {
		path := append([]byte("/"), bytes.Repeat([]byte("w"), 999)...) // so that each event takes 1 kB
		if err := t.create(path, nil); err != nil {
			return "", err
		}
		if err := runParallel(ctx, watchers, func(int) error {
			s, err := t.dial()
			if err != nil {
				return err
			}
			return s.Call(raw.AddWatch, path)
		}); err != nil {
			return "", err
		}
		rate, err := t.flood(ctx, 1, path, nil)
		if err != nil {
			return "", err
		}
		figures, err := rig.Metrics(ctx, t.target)
		dropped := float64(watchers) - figures["zooid_watches"]
		return fmt.Sprintf("%s changes/s; %.0f of %d dropped", harness.Grouped(rate), dropped, watchers), err
	}
}

func connect(t *trial) error {
	conn, err := net.Dial("tcp", t.target.Addr)
	if err == nil {
		t.keep(conn)
	}
	return err
}

func handshake(t *trial) error {
	_, err := t.dial()
	return err
}

// idle makes 10,000 connections with the function open, and leaves them silent.
func idle(open func(*trial) error) loadFunc {
	return func(ctx context.Context, t *trial) (string, error) {
		openErr := runParallel(ctx, 10_000, func(int) error { return open(t) })
		// The pause lets the server accept the last connections.
		if err := errors.Join(openErr, rig.Sleep(ctx, time.Second)); err != nil {
			return "", err
		}
		figures, err := rig.Metrics(ctx, t.target)
		return harness.Grouped(figures["process_open_fds"]) + " descriptors", errors.Join(err, rig.Sleep(ctx, hold))
	}
}

func writes(size int) loadFunc {
	return func(ctx context.Context, t *trial) (string, error) {
		path := []byte("/flood")
		if err := t.create(path, nil); err != nil {
			return "", err
		}
		rate, err := t.flood(ctx, 50, path, make([]byte, size))
		return harness.Grouped(rate) + " writes/s", err
	}
}

// outrunFollower writes faster than the slow follower can store, and then times how long that follower takes to
// catch up.
func outrunFollower(ctx context.Context, t *trial) (string, error) {
	outcome, err := writes(large/10)(ctx, t)
	if err != nil {
		return outcome, err
	}
	began := time.Now()
	// Opening a session is a write, so Dial returns only once the follower has caught up.
	c, err := client.Dial(ctx, t.slow.Addr, client.WithSessionTimeout(longTimeout))
	if err != nil {
		return outcome, err
	}
	defer c.Close()
	return fmt.Sprintf("%s; caught up in %.1f s", outcome, time.Since(began).Seconds()), nil
}

// expireTogether opens many sessions, with timeouts chosen so that they all expire at the same moment.
func expireTogether(ctx context.Context, t *trial) (string, error) {
	const sessions, leastTimeout = 50_000, 4 * time.Second
	moment := time.Now().Add(longTimeout)
	if err := runParallel(ctx, sessions, func(i int) error {
		timeout := time.Until(moment)
		if timeout < leastTimeout {
			return fmt.Errorf("only %d sessions were opened in time", i)
		}
		s, err := raw.Dial(t.target.Addr, timeout, time.Time{})
		if err != nil {
			return err
		}
		defer reset(s.Conn)
		return s.Call(raw.CreateEphemeral, fmt.Appendf(nil, "/owner-%d", i))
	}); err != nil {
		return "", err
	}
	err := rig.Await(ctx, "zooid_sessions", 1, t.Servers...) // the healthy client's session remains
	return fmt.Sprintf("all gone %.1f s after their timeout", time.Since(moment).Seconds()), err
}
