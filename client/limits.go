package client

import "github.com/zooid/zooid/internal/client/backend"

// Past these a call fails with [ErrTooLarge].
const (
	// MaxDataSize and MaxRequestSize bound a value and a whole request, in bytes.
	MaxDataSize    = backend.MaxDataSize
	MaxRequestSize = backend.MaxRequestSize
	// MaxPathSize, in bytes, and MaxPathDepth, in names, bound the path of a new node or
	// of a watch.
	MaxPathSize  = backend.MaxPathSize
	MaxPathDepth = backend.MaxPathDepth
	// MaxMultiOps bounds the steps of a multi.
	MaxMultiOps = backend.MaxMultiOps
	// MaxACLEntries bounds an ACL. An auth entry counts once for each of the session's
	// identities.
	MaxACLEntries = backend.MaxACLEntries
	// MaxIdentities bounds those of a session, and MaxIdentitySize the bytes of each.
	MaxIdentities   = backend.MaxIdentities
	MaxIdentitySize = backend.MaxIdentitySize
)
