// Lock shows five sessions that pay into one account. Each session reads the balance, works for a while, and writes the
// new balance. Without the lock, some payments would be lost.
//
//	go run ./examples/lock
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

const (
	balancePath = "/balance"
	lockPath    = "/locks/balance"
)

// pay adds to the balance under the lock. work stands for any slow step between the read and the write.
func pay(ctx context.Context, c *client.Client, amount int, work func()) (err error) {
	hold, err := recipe.Lock(ctx, c, lockPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hold.Release()) }()
	ctx = hold.Context() // This context ends before anybody else can acquire the lock.

	old, err := balance(ctx, c)
	if err != nil {
		return err
	}
	work()

	// A process that is frozen here does not see its context end. The write is therefore fenced: the ensemble refuses
	// it if this session no longer holds the lock.
	_, err = hold.Write(ctx, c, client.SetOp(balancePath, []byte(strconv.Itoa(old+amount)), tree.AnyVersion))
	return err
}

func balance(ctx context.Context, c *client.Client) (int, error) {
	data, _, err := c.Get(ctx, balancePath)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(data))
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
	bank, err := node.Connect(ctx)
	if err != nil {
		return err
	}
	if _, err := bank.Create(ctx, balancePath, []byte("0")); err != nil {
		return err
	}

	var payers errgroup.Group
	for range 5 {
		payers.Go(func() error {
			c, err := node.Connect(ctx)
			if err != nil {
				return err
			}
			defer c.Close()
			return pay(ctx, c, 10, func() { time.Sleep(20 * time.Millisecond) })
		})
	}
	if err := payers.Wait(); err != nil {
		return err
	}
	total, err := balance(ctx, bank)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "5 payments of 10 make %d\n", total)
	return nil
}
