package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

// standalone starts a single node that keeps its data in memory, and connects a client to it.
func standalone(ctx context.Context) (*client.Client, *embed.Node) {
	node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	c, err := node.Connect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	return c, node
}

func Example() {
	ctx := context.Background()
	c, node := standalone(ctx)
	defer node.Close()

	if _, err := c.Create(ctx, "/config/colour", []byte("red"), client.Parents); err != nil {
		log.Fatal(err)
	}
	data, stat, err := c.Get(ctx, "/config/colour")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at version %d\n", data, stat.Version)

	// Of two writes that expect the same version, the second fails.
	for _, colour := range []string{"green", "blue"} {
		_, err := c.Set(ctx, "/config/colour", []byte(colour), stat.Version)
		fmt.Println(colour, err)
	}
	// Output:
	// red at version 0
	// green <nil>
	// blue set "/config/colour": version does not match
}

func ExampleDial() {
	// This node stands in for any zooid or Apache ZooKeeper server.
	node, err := embed.Start(embed.Config{
		FS:         txnlog.NewMemFS(),
		ClientAddr: "127.0.0.1:0",
		Logger:     slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	// Dial's context limits only the wait for the first connection, not the session.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := client.Dial(ctx, node.ClientAddr().String(), client.WithSessionTimeout(30*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	path, err := c.Create(ctx, "/workers/w-", nil, client.Parents, client.Ephemeral, client.Sequential)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
	// Output: /workers/w-0000000000
}

func ExampleClient_Watch() {
	ctx := context.Background()
	c, node := standalone(ctx)
	defer node.Close()

	for event, err := range c.Watch(ctx, "/flag") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v %q\n", event.Type, event.Data)
		if event.Type == client.NodeDataChanged {
			break
		}
		if !event.Exists {
			c.CreateAsync(ctx, "/flag", []byte("off"))
			c.SetAsync(ctx, "/flag", []byte("on"), tree.AnyVersion)
		}
	}
	// Output:
	// current ""
	// created "off"
	// data changed "on"
}

func ExampleClient_Multi() {
	ctx := context.Background()
	c, node := standalone(ctx)
	defer node.Close()

	_, err := c.Multi(ctx, client.CreateOp("/done", nil), client.DeleteOp("/todo", tree.AnyVersion))
	fmt.Println(err)
	_, created, _ := c.Exists(ctx, "/done")
	fmt.Println(created)
	// Output:
	// multi: op 1: znode does not exist
	// false
}

func ExampleOneShot() {
	ctx := context.Background()
	c, node := standalone(ctx)
	defer node.Close()

	var ready client.OneShot
	defer ready.Stop()
	if _, _, err := c.Exists(ctx, "/ready", &ready); err != nil {
		log.Fatal(err)
	}
	c.CreateAsync(ctx, "/ready", nil, client.Ephemeral)

	event, err := ready.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(event.Path, event.Type)
	// Output: /ready created
}
