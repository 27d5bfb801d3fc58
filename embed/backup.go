package embed

import (
	"context"
	"fmt"
	"io"

	"github.com/zooid/zooid/internal/datadir/backup"
)

// Backup streams the whole state, exactly as it was at one zxid, for [Restore]. That
// includes every write that had returned before the call, so it needs a quorum to
// begin. Writes go on meanwhile, however slow w is. ctx is checked between writes to w.
//
// A backup ignores ACLs and is not encrypted.
func (n *Node) Backup(ctx context.Context, w io.Writer) error {
	err := n.replicator.Sync(ctx)
	if err == nil {
		err = backup.Freeze(n.pipeline, n.replicator).Write(contextWriter{ctx, w})
	}
	if err != nil {
		return fmt.Errorf("backup: %w", err)
	}
	return nil
}

type contextWriter struct {
	ctx context.Context
	out io.Writer
}

func (w contextWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
