// Command starved checks that a lock's holder stops before its successor starts, even if the holder's process has
// hundreds of busy goroutines for every core.
//
// It runs itself as three processes, each with a node and a contender for one lock. In every round the holder starts
// its busy workers, and loses its lease. The command prints how long before the successor's start any worker last found
// its context live, and exits with status 1 if two holders overlapped.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const nodeCount = 3

// settings holds what the command passes on to each process.
type settings struct {
	WorkersPerCore  int
	TimersPerSecond int
	Timeout         time.Duration
	Dir             string
	Peers           map[int]string
	ID              int
}

func main() {
	var s settings
	flag.IntVar(&s.WorkersPerCore, "workers", 500, "busy goroutines for every core in the holder's process")
	flag.IntVar(&s.TimersPerSecond, "timers", 200, "unrelated timers that fire each second in the holder's process")
	flag.DurationVar(&s.Timeout, "timeout", 2*time.Second, "the session timeout; a round takes about twice as long")
	flag.StringVar(&s.Dir, "dir", "", "parent of the data directories (default: the temporary directory)")
	rounds := flag.Int("rounds", len(scenarios), "how many holders to test")
	child := flag.String("child", "", "for internal use: run one process with these settings")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *child != "" {
		err = runChild(ctx, *child)
	} else {
		err = runCheck(ctx, s, *rounds)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "starved:", err)
		os.Exit(1)
	}
}
