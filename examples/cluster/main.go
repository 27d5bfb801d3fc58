// Cluster runs one node of an ensemble in each process, over TCP and on a real disk.
// Start it in three terminals:
//
//	go run ./examples/cluster -id 1
//	go run ./examples/cluster -id 2
//	go run ./examples/cluster -id 3
//
// Each process prints the entries that the tree holds, and then appends entries of its own. Stop any or all of the
// processes, even with kill -9, and start them again: every entry that was reported as written is found exactly once.
//
// To run on several machines, give every process the same -peers, and the same random string in the environment
// variable ZOOID_SECRET. "openssl rand -hex 16" generates a suitable string.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
)

const journal = "/journal"

func main() {
	id := flag.Int("id", 0, "this node's position in -peers, counted from 1")
	dir := flag.String("dir", "", "this node's data `directory` (default zooid-data/ID)")
	peers := flag.String("peers", "127.0.0.1:7101,127.0.0.1:7102,127.0.0.1:7103", "the `addresses` of all nodes")
	pause := flag.Duration("pause", time.Second, "the time between entries")
	flag.Parse()

	cfg := embed.Config{
		ID:        *id,
		Peers:     map[int]string{},
		Dir:       cmp.Or(*dir, fmt.Sprintf("zooid-data/%d", *id)),
		Transport: transport.TCP{Secret: os.Getenv("ZOOID_SECRET")},
	}
	for i, addr := range strings.Split(*peers, ",") {
		cfg.Peers[i+1] = addr
	}
	if err := run(cfg, *pause); err != nil {
		log.Fatal(err)
	}
}

func run(cfg embed.Config, pause time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	node, err := embed.Start(cfg)
	if err != nil {
		return err
	}
	err = keepJournal(ctx, node, fmt.Sprintf("node%d-", cfg.ID), pause)
	if ctx.Err() != nil {
		err = nil // An interrupt is the normal way to stop the program.
	}
	return errors.Join(err, node.Close())
}

// keepJournal prints the journal, and then appends entries whose names begin with prefix until ctx ends or a write
// fails.
func keepJournal(ctx context.Context, node *embed.Node, prefix string, pause time.Duration) error {
	c, err := node.Connect(ctx) // waits for the other nodes
	if err != nil {
		return err
	}
	names, _, err := c.Children(ctx, journal, client.Linearizable)
	if err != nil && !errors.Is(err, client.ErrNoNode) {
		return err
	}
	next := 1
	for _, name := range names {
		fmt.Println("found", name)
		if strings.HasPrefix(name, prefix) {
			next++
		}
	}

	for ; ; next++ {
		// Sequential adds a unique suffix, so a write that was applied twice would show as two entries. No retry is
		// needed here, because a leader election does not make a write fail.
		entry := fmt.Sprintf("%s/%s%d-", journal, prefix, next)
		created, err := c.Create(ctx, entry, nil, client.Sequential, client.Parents)
		if err != nil {
			return err
		}
		fmt.Println("wrote", path.Base(created))

		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
