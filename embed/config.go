package embed

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"log/slog"
	"math"
	"net"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/base/setting"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

// Config describes one node. The zero value of each field is its default.
type Config struct {
	// ID is this node's, from 1 to 255. It is optional without Peers.
	ID int
	// Peers holds the voters' addresses by id, the same on every node. Empty means
	// a standalone node.
	//
	// To change the voters, restart the nodes one at a time with the new list. The
	// leader makes the change once a majority of the old voters and of the new run
	// with it, and the new voters have caught up and can be dialled. A node that is
	// leaving may have a list that omits it.
	Peers map[int]string
	// DynamicMembership makes Peers serve only to found an ensemble or to find one.
	// Then [Node.ChangeMembers] and ZooKeeper's reconfig change it.
	DynamicMembership bool
	// Observer makes this a node that is not in Peers: it serves clients like the
	// others, and counts in no quorum. It opens a peer port only at ListenAddr, or when
	// [Node.ChangeMembers] gives it an address as a voter.
	Observer bool
	// ListenAddr is where to listen for peers, if not at Peers[ID].
	ListenAddr string
	// Transport connects the nodes. Nil means transport.TCP{}, which serves
	// loopback only: give it a Secret for other addresses.
	Transport transport.Transport

	// Dir holds the node's data. It is required unless FS is set.
	// Start refuses one with ZooKeeper's data, or with an unfinished [Restore].
	Dir string
	// FS holds Dir. Use txnlog.NewMemFS() for a node without a disk.
	FS txnlog.FS
	// SnapshotEvery is the number of writes between snapshots. Zero goes by the
	// volume of the log relative to the size of the tree.
	SnapshotEvery int

	// ClientAddr is where to serve ZooKeeper's client protocol. Empty means no port.
	// With port 0, [Node.ClientAddr] tells which was bound.
	ClientAddr string
	// ClientListener serves the protocol too, beside ClientAddr or without it. The
	// node closes it.
	ClientListener net.Listener
	// ClientPort has the settings of both.
	ClientPort ClientPort

	// MinSessionTimeout and MaxSessionTimeout bound what this node grants. The
	// defaults are 1 second and 10 minutes.
	MinSessionTimeout, MaxSessionTimeout time.Duration
	// MaxSessions is how many sessions the ensemble may have before this node refuses to
	// open another, with client.ErrQuotaExceeded. The default is 500,000.
	MaxSessions int
	// MaxWatches and MaxSessionWatches limit the watches on this node, in all and of one
	// session. A path counts once more for every 256 bytes of it. Past either, a read that
	// would set one fails with client.ErrQuotaExceeded. The defaults are 8 and 2 million.
	MaxWatches, MaxSessionWatches int
	// SuperDigest names a digest identity that passes every ACL, for the clients of
	// this node. It is the ID of acl.DigestIdentity("user:password").
	SuperDigest string
	// SkipACL lets the clients of this node pass every ACL.
	SkipACL bool
	// EnforceQuotas refuses writes of this node's clients that exceed a hard quota.
	EnforceQuotas bool

	// Logger gets a line for each change of role and each fault. Nil means
	// slog.Default().
	Logger *slog.Logger
}

const (
	defaultMinSessionTimeout = time.Second
	defaultMaxSessionTimeout = 10 * time.Minute
	// Below this, renewals cannot keep ahead of the node's own ticks.
	leastSessionTimeout = 400 * time.Millisecond
	// ZooKeeper's protocol can state no more.
	greatestSessionTimeout = math.MaxInt32 * time.Millisecond
)

// check covers what package zab does not.
func (c *Config) check() (session.Limits, error) {
	limits := session.Limits{
		Min: cmp.Or(c.MinSessionTimeout, defaultMinSessionTimeout),
		Max: cmp.Or(c.MaxSessionTimeout, defaultMaxSessionTimeout),
	}
	switch {
	case limits.Min < leastSessionTimeout:
		return limits, setting.Errorf("MinSessionTimeout", "must be at least %v, but is %v", leastSessionTimeout, limits.Min)
	case limits.Max > greatestSessionTimeout:
		return limits, setting.Errorf("MaxSessionTimeout", "must be at most %v, but is %v", greatestSessionTimeout, limits.Max)
	case limits.Min > limits.Max:
		return limits, setting.Errorf("MinSessionTimeout", "%v is above MaxSessionTimeout %v", limits.Min, limits.Max)
	case c.SuperDigest != "" && !isDigestID(c.SuperDigest):
		return limits, setting.Errorf("SuperDigest", `must be "user:hash", where hash is the SHA-1 of "user:password" in base64`).
			WithHint(`use acl.DigestIdentity("user:password").ID`)
	}
	return limits, cmp.Or(
		setting.NotNegative("MaxSessions", c.MaxSessions),
		setting.NotNegative("MaxWatches", c.MaxWatches),
		setting.NotNegative("MaxSessionWatches", c.MaxSessionWatches),
		c.ClientPort.check(),
	)
}

// isDigestID encodes the hash again, since decoding forgives a stray newline that
// would keep the id from ever matching.
func isDigestID(id string) bool {
	_, hash, _ := strings.Cut(id, ":")
	sum, _ := base64.StdEncoding.DecodeString(hash)
	return len(sum) == sha1.Size && base64.StdEncoding.EncodeToString(sum) == hash
}
