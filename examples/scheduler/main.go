// Scheduler is a service of three replicas, whose leader assigns jobs. scheduler.go is the part to copy: it uses a
// fenced election, a member list, a watched setting and unique ids. This file runs the three replicas in one process,
// and stops the leader.
//
//	go run ./examples/scheduler
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"sync"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

func main() {
	if err := demo(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func demo(out io.Writer) error {
	var replicas sync.WaitGroup
	defer replicas.Wait()
	all, stopAll := context.WithCancelCause(context.Background())
	defer stopAll(nil)

	// A real service runs one replica in each process, with a data directory and the TCP transport.
	network := transport.NewNetwork()
	peers := map[int]string{1: "a", 2: "b", 3: "c"}
	jobs := make(chan job)
	stop := map[string]context.CancelFunc{}
	for id, name := range peers {
		ctx, cancel := context.WithCancel(all)
		stop[name] = cancel
		cfg := embed.Config{
			ID:        id,
			Peers:     peers,
			Transport: network.Host(name),
			FS:        txnlog.NewMemFS(),
			Logger:    slog.New(slog.DiscardHandler),
		}
		replicas.Go(func() {
			if err := (replica{name, jobs}).serve(ctx, cfg); ctx.Err() == nil {
				stopAll(err)
			}
		})
	}

	for n := 1; n <= 6; n++ {
		select {
		case <-all.Done():
			return context.Cause(all)
		case j := <-jobs:
			fmt.Fprintf(out, "%s gives job %d to %s\n", j.leader, j.id, j.worker)
			if n == 3 {
				fmt.Fprintf(out, "stopping %s\n", j.leader)
				stop[j.leader]()
			}
		}
	}
	return nil
}
