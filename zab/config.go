package zab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

// StateMachine is what a [Replicator] keeps the same on every node. Its methods,
// and the functions in [Config] and those given to a [Link], are called one at a
// time. They may use a Link, and must not wait for the Replicator.
type StateMachine interface {
	// Apply runs committed records. What it does may depend only on them and on
	// the state. It must not change their data, and should copy what it keeps,
	// since that shares memory with the whole batch. An error stops the node.
	Apply(batch []txnlog.Record) error
	// Snapshot returns the state as it is now. It should be quick: the result is
	// written on another goroutine while Apply goes on.
	Snapshot() io.WriterTo
	// Restore replaces the state with what a snapshot wrote, here or on the leader.
	Restore(r io.Reader) error
	// Digest returns a hash of the state, cheaply: it is called after every batch.
	// A node stops if a majority has another value at the same zxid. A constant
	// turns that check off.
	Digest() uint64
}

// Config describes one node. The zero value of each field is its default.
type Config struct {
	// ID is this node's, from 1 to 255. It is optional without Peers.
	ID int
	// Peers holds the voters' addresses by id, the same on every node. Empty means
	// a standalone node.
	Peers map[int]string
	// Observer makes this a node that is not in Peers: it applies and proposes
	// like the others, and counts in no quorum.
	Observer bool
	// ListenAddr is where to listen for peers, if not at Peers[ID].
	ListenAddr string
	// Transport connects the nodes. Nil means transport.TCP{}.
	Transport transport.Transport

	// Dir holds the log and snapshots. It is required unless FS is set.
	Dir string
	// FS holds Dir. Nil means the operating system's.
	FS txnlog.FS
	// SnapshotEvery is the number of records between snapshots. Zero goes by the
	// volume of the log relative to the size of the state.
	SnapshotEvery int

	// OnLink is told of each new link, and with nil of its end.
	OnLink func(*Link)
	// Answer runs on the leader for each [Link.Ask], of any node. An answer over
	// [MaxRecordSize] is logged as an error, and arrives empty.
	Answer func(question []byte) (answer []byte)

	// Logger gets a line for each change of role and each fault. Nil means
	// slog.Default().
	Logger *slog.Logger
}

const maxID = 255

// complete checks the configuration and returns a copy with its defaults.
func (c Config) complete() (Config, error) {
	if len(c.Peers) == 0 {
		c.ID = cmp.Or(c.ID, 1)
	}
	_, listed := c.Peers[c.ID]
	switch {
	case c.ID < 1 || c.ID > maxID:
		return c, fmt.Errorf("ID is %d, and must be from 1 to %d", c.ID, maxID)
	case c.Observer && (listed || len(c.Peers) == 0):
		return c, errors.New("an Observer needs Peers, which lists the voters and not the observer itself")
	case !c.Observer && !listed && len(c.Peers) > 0:
		return c, fmt.Errorf("ID %d is not in Peers %v: add it on every node, or set Observer", c.ID, c.voters())
	case c.ListenAddr != "" && !listed:
		return c, errors.New("ListenAddr is set, but only a node in Peers listens for peers")
	case c.Dir == "" && c.FS == nil:
		return c, errors.New("neither Dir nor FS is set: name a directory, or use txnlog.NewMemFS() to keep nothing")
	case c.SnapshotEvery < 0:
		return c, fmt.Errorf("SnapshotEvery is %d, and must not be negative", c.SnapshotEvery)
	}
	if err := c.completePeers(); err != nil {
		return c, err
	}
	c.Dir = cmp.Or(c.Dir, fmt.Sprintf("zooid-%d", c.ID))
	if c.Transport == nil {
		c.Transport = transport.TCP{}
	}
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	c.Logger = c.Logger.With("node", c.ID)
	return c, nil
}

func (c *Config) completePeers() error {
	c.Peers = maps.Clone(c.Peers)
	owners := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(c.Peers)) {
		addr := strings.TrimSpace(c.Peers[id])
		switch {
		case id < 1 || id > maxID:
			return fmt.Errorf("the id %d in Peers must be from 1 to %d", id, maxID)
		case addr == "":
			return fmt.Errorf("node %d has no address in Peers", id)
		case owners[addr] != 0:
			return fmt.Errorf("nodes %d and %d have the same address %q in Peers", owners[addr], id, addr)
		}
		c.Peers[id], owners[addr] = addr, id
	}
	c.ListenAddr = cmp.Or(c.ListenAddr, c.Peers[c.ID])
	return nil
}

func (c Config) voters() []int {
	if len(c.Peers) == 0 {
		return []int{c.ID}
	}
	return slices.Sorted(maps.Keys(c.Peers))
}
