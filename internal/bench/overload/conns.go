package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/internal/bench/raw"
)

// longTimeout is the longest session timeout that the servers grant. It is longer than any scenario needs a
// session, so raw sessions do not have to ping.
const longTimeout = 40 * time.Second

// A connSet holds the connections that stay open until the end of a trial.
type connSet struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (c *connSet) keep(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
}

func (c *connSet) closeAll() {
	for _, conn := range c.conns {
		reset(conn)
	}
}

// reset closes a connection with a TCP reset. That avoids TIME_WAIT, in which tens of thousands of connections
// would use up the machine's ports.
func reset(conn net.Conn) {
	_ = errors.Join(conn.(*net.TCPConn).SetLinger(0), conn.Close()) // it may be closed already
}

func (t *trial) dial() (*raw.Session, error) {
	s, err := raw.Dial(t.target.Addr, longTimeout, time.Time{})
	if err == nil {
		t.keep(s.Conn)
	}
	return s, err
}

func (t *trial) create(path, value []byte) error {
	s, err := t.dial()
	if err != nil {
		return err
	}
	defer s.Close()
	s.Send(raw.Create, path, value)
	return s.Drain(raw.Ignore)
}

// runParallel calls f with each number below n, up to 64 calls at once, until one fails.
func runParallel(ctx context.Context, n int, f func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}

// flood opens the given number of sessions, each of which sets the znode at path as fast as its socket accepts
// requests. It returns the total writes per second. A server may slow such a client down, but must not disconnect
// it.
func (t *trial) flood(ctx context.Context, sessions int, path, value []byte) (perSecond float64, err error) {
	const bytesPerFlush = 64 << 10
	var acked atomic.Int64
	until := time.Now().Add(t.span)
	err = runParallel(ctx, sessions, func(int) error {
		s, err := t.dial()
		if err != nil {
			return err
		}
		var writer sync.WaitGroup
		writer.Go(func() {
			for {
				for range 1 + bytesPerFlush/(len(path)+len(value)) {
					s.Send(raw.SetData, path, value)
				}
				if s.Flush() != nil {
					return // the reader below sees the failure too, and reports it
				}
			}
		})
		err = s.Conn.SetDeadline(until)
		for err == nil {
			_, err = s.Reply()
		}
		reset(s.Conn)
		writer.Wait()
		acked.Add(int64(s.Acked))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		return fmt.Errorf("a flooding client failed, though it read its replies: %w", err)
	})
	return float64(acked.Load()) / t.span.Seconds(), err
}
