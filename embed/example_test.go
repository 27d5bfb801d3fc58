package embed_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

// This example runs three nodes in one process. In a real service, each replica starts one node, with a Dir instead
// of FS, and with host:port addresses over transport.TCP.
func Example() {
	ctx := context.Background()
	network := transport.NewNetwork()
	peers := map[int]string{1: "one", 2: "two", 3: "three"}
	clients := map[int]*client.Client{}
	nodes := map[int]*embed.Node{}
	for id, addr := range peers {
		node, err := embed.Start(embed.Config{
			ID: id, Peers: peers, Transport: network.Host(addr), FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			log.Fatal(err)
		}
		defer node.Close()
		nodes[id] = node
	}
	for id, node := range nodes {
		c, err := node.Connect(ctx)
		if err != nil {
			log.Fatal(err)
		}
		clients[id] = c
	}

	if _, err := clients[1].Create(ctx, "/greeting", []byte("hello")); err != nil {
		log.Fatal(err)
	}
	if err := nodes[1].Close(); err != nil {
		log.Fatal(err)
	}
	data, _, err := clients[2].Get(ctx, "/greeting", client.Linearizable)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", data)
	// Output: hello
}
