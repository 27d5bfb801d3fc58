// Quickstart runs three nodes in one process, writes and watches, stops the leader,
// and shows that nothing was lost.
//
//	go run ./examples/quickstart
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

const jobs = 1000

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()

	// A real service starts one node in each replica, with a data directory and the TCP transport.
	network := transport.NewNetwork()
	peers := map[int]string{1: "a", 2: "b", 3: "c"}
	nodes := map[int]*embed.Node{}
	for id, name := range peers {
		node, err := embed.Start(embed.Config{
			ID:        id,
			Peers:     peers,
			Transport: network.Host(name),
			FS:        txnlog.NewMemFS(),
			Logger:    slog.New(slog.DiscardHandler),
		})
		if err != nil {
			return err
		}
		defer node.Close()
		nodes[id] = node
	}
	if err := nodes[1].Ready(ctx); err != nil {
		return err
	}
	leader := nodes[1].Status().Leader
	first, second := leader%3+1, (leader+1)%3+1 // the two followers
	fmt.Fprintf(out, "three nodes are up, and node %d leads\n", leader)

	writer, err := nodes[first].Connect(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	reader, err := nodes[second].Connect(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := writeAndWatch(ctx, out, writer, reader); err != nil {
		return err
	}

	if err := writeJobsAndStop(ctx, writer, nodes[leader]); err != nil {
		return err
	}
	fmt.Fprintf(out, "stopped node %d amid %d writes, and node %d leads\n", leader, jobs, nodes[first].Status().Leader)

	names, _, err := reader.Children(ctx, "/app", client.Linearizable)
	if err != nil {
		return err
	}
	if len(names) != jobs {
		return fmt.Errorf("%d jobs were written, but there are %d", jobs, len(names))
	}
	fmt.Fprintf(out, "node %d holds %d jobs: none lost, none twice\n", second, len(names))
	return nil
}

// writeAndWatch writes through one node, and watches each write arrive on another node.
func writeAndWatch(ctx context.Context, out io.Writer, writer, reader *client.Client) error {
	for event, err := range reader.Watch(ctx, "/app") {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "watching /app: %v %q\n", event.Type, event.Data)
		switch event.Type {
		case client.Current:
			_, err = writer.Create(ctx, "/app", []byte("hello"))
		case client.NodeCreated:
			_, err = writer.Set(ctx, "/app", []byte("world"), tree.AnyVersion)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeJobsAndStop creates the jobs, and stops the leader half-way, with writes in flight. No write fails.
func writeJobsAndStop(ctx context.Context, writer *client.Client, leader *embed.Node) error {
	var created []*client.Pending[string]
	for i := range jobs {
		created = append(created, writer.CreateAsync(ctx, "/app/job-", nil, client.Sequential))
		if i == jobs/2 {
			if err := leader.Close(); err != nil {
				return err
			}
		}
	}
	for _, job := range created {
		if _, err := job.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
