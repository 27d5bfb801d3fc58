package clientport

import (
	"errors"
	"iter"
	"slices"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/tree"
)

// A backupStream is a backup that a client fetches one piece per request. Each piece is produced on demand,
// so the stream holds only one piece in memory, and the client's pings are answered between pieces. The zero
// value means that no backup is in progress.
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

// continueBackup answers req with the next piece of the backup, or with null after the last piece. The first
// request freezes this node's current state, so a client that wants the latest state sends a sync request first.
func (c *conn) continueBackup(req *request) error {
	if !slices.Contains(c.session.Load().Identities(), acl.Identity{Scheme: acl.Super}) {
		return tree.ErrNoAuth
	}
	s := c.server
	if c.backup.next == nil {
		source := backup.Freeze(s.Pipeline, s.Replicator)
		c.backup.next, c.backup.stop = iter.Pull(func(yield func([]byte) bool) {
			_ = source.Write(yieldWriter(yield)) // Write fails only when the connection has ended
		})
		s.Logger.Info("sending a backup", "client", c.host, "zxid", source.Zxid)
	}
	piece, more := c.backup.next()
	req.Data = tree.NewData(piece)
	if !more {
		c.backup.end()
	}
	return nil
}

// A yieldWriter is an io.Writer that passes each write to the yield function of an iterator.
type yieldWriter func([]byte) bool

func (yield yieldWriter) Write(p []byte) (int, error) {
	if !yield(p) {
		return 0, errors.New("the backup was abandoned")
	}
	return len(p), nil
}
