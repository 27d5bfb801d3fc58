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
	// Each session may use 1/reservedShares of the node's limit even when the node is full. Taking a lock needs a
	// watch, so one session with many watches could otherwise keep all others from taking locks.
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

// A usage is a number of watches and their weight.
type usage struct{ watches, weight int }

func (a usage) plus(b usage) usage { return usage{a.watches + b.watches, a.weight + b.weight} }

func (a usage) minus(b usage) usage { return usage{a.watches - b.watches, a.weight - b.weight} }

// LimitError returns the error for a quantity that has reached its limit. The error names the setting that
// controls the limit.
func LimitError(quantity string, limit int, setting string) error {
	return fmt.Errorf("%w: %s is at its limit of %d (%s)", tree.ErrQuotaExceeded, quantity, limit, setting)
}

// checkWatchLimits returns an error if a subscriber may not watch path. A path that it already
// watches is never refused.
//
// Watches that a client restores after reconnecting are accepted up to twice the node's limit. Refusing them
// closes the connection, and the client would only reconnect and try again.
func (u *Update) checkWatchLimits(sub subscriber, path string, restoring bool) error {
	nodeWeight := u.usage.weight
	if restoring {
		nodeWeight /= 2
	}
	sessionWeight := sub.client.usage.weight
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
