// Discovery shows service discovery: servers announce their addresses, and a caller follows the list of live servers.
//
//	go run ./examples/discovery
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"sync"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/txnlog"
)

const service = "/services/api"

// announce registers a server until ctx ends or the process dies. If the session expires, for example during a long
// partition, announce registers the server again.
func announce(ctx context.Context, connect recipe.Connector, name, addr string) error {
	return recipe.Supervise(ctx, connect, func(ctx context.Context, c *client.Client) error {
		if _, err := recipe.Join(ctx, c, service, name, []byte(addr)); err != nil {
			return err
		}
		<-ctx.Done()
		return nil
	})
}

// addresses returns the servers' addresses. It accepts a stale view, because most of the servers are probably still up.
func addresses(view recipe.View[[]recipe.Member]) (addrs []string) {
	for _, member := range view.Value {
		addrs = append(addrs, string(member.Data))
	}
	return addrs
}

func main() {
	if err := demo(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context, out io.Writer) error {
	// A real service would set Peers and Dir, or connect to an existing ensemble with client.Dial.
	node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer node.Close()
	caller, err := node.Connect(ctx)
	if err != nil {
		return err
	}
	servers, err := recipe.FollowGroup(ctx, caller, service)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stopAll := context.WithCancelCause(ctx)
	defer stopAll(nil)
	first, stopFirst := context.WithCancel(ctx)
	defer stopFirst()
	start := func(ctx context.Context, name, addr string) {
		running.Go(func() {
			if err := announce(ctx, node.Connect, name, addr); ctx.Err() == nil {
				stopAll(err)
			}
		})
	}
	steps := []func(){
		func() { start(first, "api-1", "192.0.2.1:80") },
		func() { start(ctx, "api-2", "192.0.2.2:80") },
		stopFirst,
	}

	// To pick a server for one request, call servers.Get, which never waits.
	for view := range servers.Views(ctx) {
		fmt.Fprintln(out, "servers:", addresses(view))
		if view.Err != nil || len(steps) == 0 {
			return view.Err
		}
		steps[0]()
		steps = steps[1:]
	}
	return context.Cause(ctx)
}
