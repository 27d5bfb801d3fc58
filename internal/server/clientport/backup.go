package clientport

import (
	"errors"
	"iter"
	"slices"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/tree"
)

// A backupStream is a backup that its client takes piece by piece. It is made only as it
// is asked for, so it holds one piece, and pings are answered in between.
type backupStream struct {
	next func() ([]byte, bool)
	stop func()
}

func (b *backupStream) end() {
	if b.stop != nil {
		b.stop()
	}
	*b = backupStream{}
}

// continueBackup answers req with the next piece, or with null at the end. The first
// request freezes the state as this node has it, so the client syncs before that.
func (c *conn) continueBackup(req *request) error {
	if !slices.Contains(c.session.Load().Identities(), acl.Identity{Scheme: acl.Super}) {
		return tree.ErrNoAuth
	}
	if s := c.server; c.backup.next == nil {
		source := backup.Freeze(s.Pipeline, s.Replicator)
		c.backup.next, c.backup.stop = iter.Pull(func(yield func([]byte) bool) {
			_ = source.Write(yieldWriter(yield)) // it fails only when the connection has ended
		})
		s.Logger.Info("sending a backup", "client", c.host, "zxid", source.Zxid)
	}
	piece, more := c.backup.next()
	if req.Data = tree.NewData(piece); !more {
		c.backup.end()
	}
	return nil
}

type yieldWriter func([]byte) bool

func (yield yieldWriter) Write(p []byte) (int, error) {
	if !yield(p) {
		return 0, errors.New("the backup was abandoned")
	}
	return len(p), nil
}
