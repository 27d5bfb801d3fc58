//go:build !unix

package clientport

// DefaultMaxConns has no limit on descriptors to go by.
func DefaultMaxConns() int { return mostConns }
