package embed_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

func ExampleRestore() {
	ctx := context.Background()
	node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: quiet})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	var saved bytes.Buffer
	if err := node.Backup(ctx, &saved); err != nil {
		log.Fatal(err)
	}

	dir, err := os.MkdirTemp("", "restored")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	restored, err := embed.Restore(ctx, &saved, dir, embed.RestoreOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("start node", restored.ID, "in epoch", restored.Epoch)
	// Output: start node 1 in epoch 1001
}
