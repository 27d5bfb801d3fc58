package client

// The limits on a request. A call that exceeds one fails with [ErrTooLarge].
const (
	// MaxDataSize limits the data of a node, and MaxRequestSize a whole request. Both are in bytes.
	MaxDataSize    = 1 << 20
	MaxRequestSize = 4 << 20
	// MaxPathSize limits the bytes, and MaxPathDepth the number of names, in the path of a new node or of a watch.
	MaxPathSize  = 64 << 10
	MaxPathDepth = 1024
	// MaxMultiOps limits the number of operations in a multi.
	MaxMultiOps = 128 << 10
	// MaxACLEntries limits the number of entries in an ACL. An "auth" entry counts once for each of the session's
	// identities.
	MaxACLEntries = 1024
	// MaxIdentities limits the number of identities of a session, and MaxIdentitySize the bytes of each identity.
	MaxIdentities   = 128
	MaxIdentitySize = 4 << 10
)
