// Config shows a service that follows its settings while an operator changes them. After a bad edit, the service reports
// the error and keeps the last good settings.
//
//	go run ./examples/config
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
)

const settingsPath = "/app/settings"

type settings struct {
	Workers int `json:"workers"`
}

// parse decodes and validates the settings, so that the service never sees invalid settings.
func parse(data []byte) (settings, error) {
	s, err := recipe.JSON[settings](data)
	if err == nil && s.Workers < 1 {
		err = fmt.Errorf("workers must be at least 1, not %d", s.Workers)
	}
	return s, err
}

func describe(view recipe.View[settings]) string {
	switch {
	case view.Stale:
		return fmt.Sprintf("%d workers, which may be out of date", view.Value.Workers)
	case view.Err != nil:
		return fmt.Sprintf("still %d workers: %v", view.Value.Workers, view.Err)
	default:
		return fmt.Sprintf("%d workers", view.Value.Workers)
	}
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
	c, err := node.Connect(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Create(ctx, settingsPath, []byte(`{"workers": 2}`), client.Parents); err != nil {
		return err
	}
	live, err := recipe.FollowValue(ctx, c, settingsPath, parse)
	if err != nil {
		return err
	}

	// To read the settings for one request, call live.Get, which never waits.
	edits := []string{`{"workers": 8}`, `{"workers": -1}`, `{"workers": 4}`}
	for view := range live.Views(ctx) {
		fmt.Fprintln(out, describe(view))
		if len(edits) == 0 {
			break
		}
		if _, err := c.Set(ctx, settingsPath, []byte(edits[0]), tree.AnyVersion); err != nil {
			return err
		}
		edits = edits[1:]
	}
	return ctx.Err()
}
