// Baretree builds a replicated tree with expiring ephemeral znodes from the packages zab, tree, session and watch. It
// uses the same public calls as package embed.
//
//	go run ./examples/baretree
//
// state.go shows how every replica applies a record, node.go has the leader's additional tasks, and lease.go is the
// client's side of a session. Package embed adds, among other things, pipelining, the results of writes, identities,
// and a context that ends before its session can expire.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/watch"
	"github.com/zooid/zooid/zab"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func inMemory(id int, network *transport.Network) zab.Config {
	peers := map[int]string{1: "1", 2: "2", 3: "3"}
	return zab.Config{
		ID:        id,
		Peers:     peers,
		Transport: network.Host(peers[id]),
		FS:        txnlog.NewMemFS(),
		Logger:    slog.New(slog.DiscardHandler),
	}
}

func run(out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()

	network := transport.NewNetwork()
	nodes := map[int]*node{}
	for id := 1; id <= 3; id++ {
		n, err := startNode(inMemory(id, network))
		if err != nil {
			return err
		}
		defer n.Close()
		nodes[id] = n
	}

	worker, err := nodes[1].claim(ctx, "/worker")
	if err != nil {
		return err
	}
	if err := nodes[2].Sync(ctx); err != nil {
		return err
	}
	changed, err := nodes[2].state.watchData("/worker")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "node 1 holds /worker with a timeout of %v, and node 2 watches it\n", leaseTimeout)

	if err := worker.hold(ctx, 2*leaseTimeout); err != nil {
		return err
	}
	fmt.Fprintf(out, "after %v of renewals, node 2 has had %d events\n", 2*leaseTimeout, len(changed))

	stopped := time.Now()
	select {
	case event := <-changed:
		if event != watch.Deleted {
			return fmt.Errorf("unexpected event %v", event)
		}
		elapsed := time.Since(stopped).Round(time.Millisecond)
		fmt.Fprintf(out, "%v after the last renewal, node 2 sees /worker deleted\n", elapsed)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
