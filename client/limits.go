package client

// Past these a call fails with [ErrTooLarge].
const (
	// MaxDataSize and MaxRequestSize bound a value and a whole request, in bytes.
	MaxDataSize    = 1 << 20
	MaxRequestSize = 4 << 20
	// MaxPathSize, in bytes, and MaxPathDepth, in names, bound the path of a new node or
	// of a watch.
	MaxPathSize  = 64 << 10
	MaxPathDepth = 1024
	// MaxMultiOps bounds the steps of a multi.
	MaxMultiOps = 128 << 10
	// MaxACLEntries bounds an ACL. An auth entry counts once for each of the session's
	// identities.
	MaxACLEntries = 1024
	// MaxIdentities bounds those of a session, and MaxIdentitySize the bytes of each.
	MaxIdentities   = 128
	MaxIdentitySize = 4 << 10
)
