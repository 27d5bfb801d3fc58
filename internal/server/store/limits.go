package store

import (
	"cmp"
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/tree"
)

const (
	defaultMaxNodeWatches    = 8_000_000
	defaultMaxSessionWatches = 2_000_000
	// reservedShares sets the share of the node's limit that a session may use even when the node
	// is full, so that one session with many watches cannot keep others from taking a lock.
	reservedShares = 100_000
)

// WatchLimits bounds the weight of the watches, as [watch.Registry.Weight] measures it. The fields
// are MaxWatches and MaxSessionWatches of embed.Config. Zero means the default.
type WatchLimits struct{ Node, Session int }

func (l WatchLimits) orDefaults() WatchLimits {
	return WatchLimits{
		Node:    cmp.Or(l.Node, defaultMaxNodeWatches),
		Session: cmp.Or(l.Session, defaultMaxSessionWatches),
	}
}

// LimitError returns the error for a quantity that has reached the limit which a setting gives it.
func LimitError(quantity string, limit int, setting string) error {
	return fmt.Errorf("%w: %s is at its limit of %d (%s)", tree.ErrQuotaExceeded, quantity, limit, setting)
}

// checkWatchLimits returns an error if a subscriber may not watch path. A path that it already
// watches is never refused.
//
// Watches that a client restores after reconnecting are accepted up to twice the node's limit,
// because the client could answer a refusal only by reconnecting again.
func (u *Update) checkWatchLimits(sub subscriber, path string, restoring bool) error {
	nodeWeight := u.watches.Weight()
	if restoring {
		nodeWeight /= 2
	}
	sessionWeight := sub.client.watchWeight
	sessionFull := sessionWeight >= u.limits.Session
	nodeFull := nodeWeight >= u.limits.Node && sessionWeight >= u.limits.Node/reservedShares
	switch {
	case !sessionFull && !nodeFull:
		return backend.CheckPath(path)
	case u.watches.Modes(sub, path) != 0:
		return nil
	case sessionFull:
		return LimitError("the number of the session's watches", u.limits.Session, "MaxSessionWatches, zooid.maxSessionWatches")
	default:
		return LimitError("the number of the node's watches", u.limits.Node, "MaxWatches, zooid.maxWatches")
	}
}
