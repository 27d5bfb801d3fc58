package recipe_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/txnlog"
)

// standalone starts a single node that needs no peers and no disk, and connects a client to it.
func standalone(ctx context.Context) (*embed.Node, *client.Client) {
	node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	c, err := node.Connect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	return node, c
}

func Example() {
	ctx := context.Background()
	node, c := standalone(ctx)
	defer node.Close()

	hold, err := recipe.Lock(ctx, c, "/locks/report")
	if err != nil {
		log.Fatal(err)
	}
	_, err = recipe.TryLock(ctx, c, "/locks/report")
	fmt.Println("a second holder:", err)

	// Work runs under the hold's context, and writes go through its token.
	_, err = hold.Write(hold.Context(), c, client.CreateOp("/report", []byte("done")))
	fmt.Println("while held:", err)

	if err := hold.Release(); err != nil {
		log.Fatal(err)
	}
	_, err = hold.Write(ctx, c, client.CreateOp("/too-late", nil))
	fmt.Println("afterwards:", err)
	// Output:
	// a second holder: it is locked
	// while held: <nil>
	// afterwards: it is no longer held
}

func ExampleLead() {
	ctx := context.Background()
	node, c := standalone(ctx)
	defer node.Close()

	// Every replica makes this call, and only one replica at a time runs the function.
	err := recipe.Lead(ctx, c, "/leader", []byte("replica-1"), func(term context.Context, token recipe.Token) error {
		leader, err := recipe.FollowLeader(term, c, "/leader")
		if err != nil {
			return err
		}
		fmt.Printf("%s leads\n", leader.Get().Value.Data)
		_, err = token.Write(term, c, client.CreateOp("/plan", []byte("written by the leader")))
		return err // Returning gives up the leadership.
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: replica-1 leads
}
